// SPDX-License-Identifier: GPL-2.0 OR MIT
#include "core/job.h"

#include <errno.h>
#include <sys/eventfd.h>
#include <unistd.h>

#include "core/error.h"

/* The loop and the thread each hold a reference. */
struct bpv_job {
	const struct bpv_job_ops *ops;
	void *data;
	int finished_fd;
	struct event *finished;
	GThread *thread;
};

static void clear(void *box)
{
	struct bpv_job *job = box;

	job->ops->free(job->data);
	if (job->finished_fd >= 0)
		close(job->finished_fd);
}

static void *run(void *box)
{
	struct bpv_job *job = box;

	job->ops->work(job->data);
	eventfd_write(job->finished_fd, 1);
	g_atomic_rc_box_release_full(job, clear);
	return NULL;
}

static void on_finished(evutil_socket_t fd, short what, void *box)
{
	struct bpv_job *job = box;

	g_thread_join(job->thread);
	event_free(job->finished);
	job->ops->done(job->data);
	g_atomic_rc_box_release_full(job, clear);
}

struct bpv_job *bpv_job_start(struct event_base *base, const struct bpv_job_ops *ops, void *data,
			      GError **error)
{
	struct bpv_job *job = g_atomic_rc_box_new0(struct bpv_job);

	job->ops = ops;
	job->data = data;
	job->finished_fd = eventfd(0, EFD_CLOEXEC);
	if (job->finished_fd < 0) {
		g_set_error(error, BPV_ERROR, 0, "cannot start a job: %s", g_strerror(errno));
		goto release;
	}
	job->thread = g_thread_try_new("job", run, g_atomic_rc_box_acquire(job), error);
	if (!job->thread) {
		g_atomic_rc_box_release(job);
		goto release;
	}
	job->finished = event_new(base, job->finished_fd, EV_READ, on_finished, job);
	event_add(job->finished, NULL);
	return job;

release:
	g_atomic_rc_box_release_full(job, clear);
	return NULL;
}

void bpv_job_abandon(struct bpv_job *job)
{
	if (!job)
		return;
	event_free(job->finished);
	g_thread_unref(job->thread);
	g_atomic_rc_box_release_full(job, clear);
}
