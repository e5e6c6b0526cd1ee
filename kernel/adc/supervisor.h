/* SPDX-License-Identifier: GPL-2.0 */
#ifndef BPV_SUPERVISOR_H
#define BPV_SUPERVISOR_H

#include <linux/workqueue.h>

#define BPV_TICK_MS 250

struct bpv_watch;

/* The supervisor and the taps' workers run on this. */
extern struct workqueue_struct *bpv_workqueue;

int bpv_supervisor_init(void);
/* After the last watch has left. */
void bpv_supervisor_exit(void);

/* Asks for a turn now, from any context. */
void bpv_supervisor_call(void);

/* The rest need bpv_lock. This one is for a new tap: the ticks end with the last. */
void bpv_supervisor_start(void);

/* Takes a turn in the caller's context. If that is done at every tick, nothing else need wake. */
void bpv_supervisor_visit(void);

/* Detaches @watch if its channel was rescaled. */
void bpv_supervisor_check(struct bpv_watch *watch);

#endif
