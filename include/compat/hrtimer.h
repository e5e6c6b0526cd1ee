/* SPDX-License-Identifier: GPL-2.0 */
/* The modules are written for the newest kernel. This folder gives older ones what they lack. */
#ifndef BPV_COMPAT_HRTIMER_H
#define BPV_COMPAT_HRTIMER_H

#include <linux/hrtimer.h>

#ifndef HAVE_hrtimer_setup
static inline void hrtimer_setup(struct hrtimer *timer,
				 enum hrtimer_restart (*function)(struct hrtimer *timer),
				 clockid_t clock, enum hrtimer_mode mode)
{
	hrtimer_init(timer, clock, mode);
	timer->function = function;
}
#endif

#endif
