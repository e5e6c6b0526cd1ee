/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* BPV_VECTORIZED, which the code that libbpv shares with bpv.ko uses too. */
#ifndef BPV_CORE_VECTOR_H
#define BPV_CORE_VECTOR_H

#include "capture/portable.h"

#endif
