/* SPDX-License-Identifier: GPL-2.0 OR MIT */
#ifndef BPV_CORE_TEXT_H
#define BPV_CORE_TEXT_H

/* A copy of @text that a terminal will only show: no control character but newline. */
char *bpv_printable(const char *text);

#endif
