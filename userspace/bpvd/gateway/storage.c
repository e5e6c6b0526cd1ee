// SPDX-License-Identifier: GPL-2.0 OR MIT
#include "gateway/storage.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <sys/statvfs.h>

#include "core/error.h"
#include "store/query.h"

#define LOW_SPACE_BYTES (16 << 20)
#define FAILURE_REPEAT_US (600 * (int64_t)G_USEC_PER_SEC)
/* Whatever could not be written is tried again each second, so after this long nothing waits. */
#define CALM_US (3 * (int64_t)G_USEC_PER_SEC)
/* With --once, no one is there to mend the store. */
#define MAX_FAILURES_ONCE 3
/* When the disk is full before the cap is reached, old samples make room for new boots. */
#define SHRINK_SHARE 0.9

/* The descriptor stays open, and so the lock held, for as long as the process lives. */
static bool lock(const char *store, GError **error)
{
	g_autofree char *path = g_strconcat(store, ".lock", NULL);
	g_autofree char *folder = g_path_get_dirname(store);
	int fd;

	g_mkdir_with_parents(folder, 0750);
	fd = open(path, O_RDWR | O_CREAT | O_CLOEXEC, 0600);
	if (fd < 0)
		return bpv_fail(error, "%s: %s", path, g_strerror(errno));
	return !flock(fd, LOCK_EX | LOCK_NB) ||
	       bpv_fail(error, "%s: another bpvd is using it", store);
}

/* The name is kept in the store, so that a new host name orphans no model. */
static bool settle_name(struct bpvd *daemon, GError **error)
{
	g_autoptr(json_t) stored = bpv_store_value(daemon->store, "gateway", error);
	const char *old = json_string_value(stored);
	g_autoptr(json_t) name = NULL;

	if (!stored)
		return false;
	name = bpv_json_text(daemon->settings->name ?: old ?: g_get_host_name());
	g_free(daemon->name);
	daemon->name = g_strdup(json_string_value(name));
	if (json_equal(name, stored))
		return true;
	return bpv_store_begin(daemon->store, error) &&
	       bpv_store_end(daemon->store,
			     bpv_store_rename_gateway(daemon->store, old, daemon->name, error) &&
				     bpv_store_put_value(daemon->store, "gateway", name, error),
			     error);
}

/* The outputs need a store, so one in memory stands in while they tell of the failure. */
static void report_unusable(struct bpvd *daemon, const GError *cause)
{
	const double drain_s = 5;
	struct bpv_output_host host = { .base = daemon->base, .name = daemon->name };

	bpv_store_close(daemon->store);
	host.store = daemon->store = bpv_store_open(":memory:", BPV_STORE_WRITE, NULL);
	if (!host.store || !bpv_outputs_start(daemon->outputs, &host, NULL))
		return;
	bpvd_raise(daemon, BPV_EVENT_STORE_FAILED,
		   "no device is verified, because of the store: %s", cause->message);
	bpv_outputs_drain(daemon->outputs, drain_s);
}

bool bpvd_storage_open(struct bpvd *daemon, GError **error)
{
	GError *cause = NULL;

	if (!lock(daemon->settings->store, error))
		return false;
	daemon->name = g_utf8_make_valid(daemon->settings->name ?: g_get_host_name(), -1);
	daemon->store = bpv_store_open(daemon->settings->store, BPV_STORE_WRITE, &cause);
	if (daemon->store && settle_name(daemon, &cause))
		return true;
	report_unusable(daemon, cause);
	g_propagate_error(error, cause);
	return false;
}

void bpvd_storage_tend(struct bpvd *daemon)
{
	const char *path = daemon->settings->store;
	g_autoptr(GError) error = NULL;
	struct statvfs disk;
	bool fits, low;

	if (!bpv_store_trim(daemon->store, daemon->settings->store_bytes, &fits, &error)) {
		bpvd_storage_failed(daemon, error, NULL);
		return;
	}
	low = !statvfs(path, &disk) && (uint64_t)disk.f_bavail * disk.f_frsize < LOW_SPACE_BYTES;
	if ((low || !fits) && !daemon->short_of_space)
		bpvd_raise(daemon, BPV_EVENT_STORE_FULL, "%s: %s", path,
			   low ? "the disk is nearly full" :
				 "models, training boots and events alone exceed store_size");
	daemon->short_of_space = low || !fits;
}

static void send_alarms(struct bpvd *daemon, const json_t *events)
{
	json_t *event;
	size_t i;

	json_array_foreach(events, i, event)
		if (!g_strcmp0(bpv_text_at(event, "verdict"), "anomalous") &&
		    g_hash_table_add(daemon->sent_unstored, g_strdup(bpv_text_at(event, "id"))))
			bpv_outputs_send_unstored(daemon->outputs, json_incref(event));
}

void bpvd_storage_failed(struct bpvd *daemon, const GError *cause, const json_t *events)
{
	bool full = g_error_matches(cause, BPV_STORE_ERROR, BPV_STORE_FULL), fits;
	int64_t now_us = g_get_monotonic_time();
	struct stat file;

	bpv_store_set_behind(daemon->store, true);
	daemon->store_failed_us = now_us;
	if (!daemon->told_store_failed_us ||
	    now_us - daemon->told_store_failed_us > FAILURE_REPEAT_US) {
		daemon->told_store_failed_us = now_us;
		bpv_outputs_send_unstored(
			daemon->outputs,
			bpv_event_new(full ? BPV_EVENT_STORE_FULL : BPV_EVENT_STORE_FAILED,
				      daemon->name, NULL, "%s; boots wait until they can be stored",
				      cause->message));
	}
	send_alarms(daemon, events);
	if (daemon->once && !daemon->fatal &&
	    (++daemon->store_failures >= MAX_FAILURES_ONCE ||
	     g_error_matches(cause, BPV_STORE_ERROR, BPV_STORE_DAMAGED))) {
		daemon->fatal = g_error_copy(cause);
		event_base_loopbreak(daemon->base);
	}
	if (full && !stat(daemon->settings->store, &file))
		bpv_store_trim(daemon->store, SHRINK_SHARE * file.st_size, &fits, NULL);
}

bool bpvd_storage_recover(struct bpvd *daemon)
{
	g_autoptr(json_t) now = NULL;

	if (!bpv_store_is_behind(daemon->store) ||
	    g_get_monotonic_time() - daemon->store_failed_us < CALM_US)
		return false;
	now = bpv_json_time(g_get_real_time());
	if (!bpv_store_put_value(daemon->store, "recovered", now, NULL))
		return false;
	bpv_store_set_behind(daemon->store, false);
	daemon->store_failures = 0;
	return true;
}
