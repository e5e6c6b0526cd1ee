/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* The kinds of source. */
#ifndef BPVD_SOURCE_SOURCES_H
#define BPVD_SOURCE_SOURCES_H

#include "gateway/source.h"

extern const struct bpvd_source_ops bpvd_kernel_source, bpvd_libiio_source, bpvd_replay_source;

#endif
