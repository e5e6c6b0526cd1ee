/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* Runs a call that may block in a thread of its own, so that the event loop never waits. */
#ifndef BPV_CORE_JOB_H
#define BPV_CORE_JOB_H

#include <event2/event.h>
#include <glib.h>

struct bpv_job;

struct bpv_job_ops {
	void (*work)(void *data); /* in the thread: it touches nothing but @data */
	void (*done)(void *data); /* then on the loop; the job is gone when it returns */
	void (*free)(void *data); /* last, and on either thread if the job was abandoned */
};

/* Takes @data, also when it fails and returns NULL. */
struct bpv_job *bpv_job_start(struct event_base *base, const struct bpv_job_ops *ops, void *data,
			      GError **error);

/* Returns at once. The work runs to its end, and @done is not called. @job may be NULL. */
void bpv_job_abandon(struct bpv_job *job);

#endif
