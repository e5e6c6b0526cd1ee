/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* What the code that is built into both bpv.ko and libbpv needs from either. */
#ifndef BPV_PORTABLE_H
#define BPV_PORTABLE_H

#ifdef __KERNEL__
#include <linux/limits.h>
#include <linux/string.h>
#include <linux/types.h>
#define INT32_MAX S32_MAX
#else
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>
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
