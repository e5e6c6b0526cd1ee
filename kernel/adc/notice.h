/* SPDX-License-Identifier: GPL-2.0 */
/* Tells the module's interface that a watch or a sensor has changed. */
#ifndef BPV_NOTICE_H
#define BPV_NOTICE_H

#include <linux/types.h>

/* @changes is a mask of enum bpv_change. It fails only for want of memory. */
int bpv_notice_send(const char *name, u32 changes);

/* Until this is called, notices go nowhere. */
void bpv_notice_listen(int (*listener)(const char *name, u32 changes));

#endif
