/* SPDX-License-Identifier: GPL-2.0 OR MIT */
#ifndef BPV_CORE_TIMER_H
#define BPV_CORE_TIMER_H

#include <event2/event.h>
#include <glib.h>

/* Seconds on a clock that no one sets. */
static inline double bpv_now_s(void)
{
	return (double)g_get_monotonic_time() / G_USEC_PER_SEC;
}

/* Arms @timer anew, whether or not it was armed. */
static inline void bpv_timer_set(struct event *timer, double delay_s)
{
	int64_t delay_us = delay_s * G_USEC_PER_SEC;
	struct timeval delay = { delay_us / G_USEC_PER_SEC, delay_us % G_USEC_PER_SEC };

	event_add(timer, &delay);
}

/* Arms @timer unless it is armed already. */
static inline void bpv_timer_ensure(struct event *timer, double delay_s)
{
	if (!event_pending(timer, EV_TIMEOUT, NULL))
		bpv_timer_set(timer, delay_s);
}

#endif
