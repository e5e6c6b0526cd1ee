/* SPDX-License-Identifier: GPL-2.0 OR MIT */
#ifndef BPV_CORE_VECTOR_H
#define BPV_CORE_VECTOR_H

/*
 * Marks a function whose plain loops the compiler turns into vector code. On x86-64 the loader
 * picks the AVX2 copy where the processor has it. Every arm64 processor has NEON.
 */
#if defined(__x86_64__) && !defined(__clang__)
#define BPV_VECTORIZED __attribute__((target_clones("avx2", "default")))
#else
#define BPV_VECTORIZED
#endif

#endif
