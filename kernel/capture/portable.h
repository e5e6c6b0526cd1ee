/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* What the code that is built into both bpv.ko and libbpv needs from either. */
#ifndef BPV_PORTABLE_H
#define BPV_PORTABLE_H

#ifdef __KERNEL__
#include <linux/limits.h>
#include <linux/math.h>
#include <linux/math64.h>
#include <linux/string.h>
#include <linux/types.h>
#define INT32_MAX S32_MAX
#else
#include <math.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

static inline int64_t div_s64(int64_t dividend, int32_t divisor)
{
	return dividend / divisor;
}

static inline uint64_t div_u64(uint64_t dividend, uint32_t divisor)
{
	return dividend / divisor;
}

/* As the kernel's, up to 2^52. */
static inline uint32_t int_sqrt64(uint64_t square)
{
	return sqrt((int64_t)square);
}
#endif

/*
 * Marks a function whose plain loops the compiler turns into vector code. On x86-64 the loader
 * picks the AVX2 copy where the processor has it. Every arm64 processor has NEON.
 */
#if defined(__x86_64__) && !defined(__clang__) && !defined(__KERNEL__)
#define BPV_VECTORIZED __attribute__((target_clones("avx2", "default")))
#else
#define BPV_VECTORIZED
#endif

#endif
