// SPDX-License-Identifier: GPL-2.0 OR MIT
/*
 * The source that plays recordings, as fast as they can be judged. It plays each file once, also
 * across restarts, and takes up those that appear later.
 */
#include <errno.h>
#include <fnmatch.h>
#include <glob.h>
#include <limits.h>
#include <math.h>
#include <stdalign.h>
#include <sys/inotify.h>
#include <unistd.h>

#include "boots.h"
#include "capture.h"
#include "core/error.h"
#include "core/timer.h"
#include "detect/points.h"
#include "extract/collect.h"
#include "extract/extractor.h"
#include "health.h"
#include "source.h"
#include "storage.h"
#include "store/sql.h"

#define BUSY_RETRY_S 0.02
#define FAILURE_RETRY_S 1
/* With another threshold the same boot starts a little later, and must not be played again. */
#define SAME_BOOT_S 1.0

struct player {
	struct bpvd_device *device;
	char *pattern;
	int folder; /* an inotify watch */
	GQueue files; /* the first is being played */
	char *names[2];
	struct bpv_recording *recording;
	struct bpv_extractor *extractor;
	bool stale; /* the device's models have changed since the extractor was made */
};

struct replay {
	struct bpvd_source source;
	GPtrArray *players;
	int inotify;
	struct event *arrival, *step;
};

enum progress {
	IDLE,
	WAITING,
	FAILED,
	PLAYING,
};

static const struct bpv_read_options default_reading;

static char *pattern_of(const struct bpvd_device_settings *settings)
{
	bool folder = g_file_test(settings->replay, G_FILE_TEST_IS_DIR);

	return g_build_filename(settings->replay, folder ? "*" : NULL, NULL);
}

static bool check(const struct bpvd_device_settings *settings, GError **error)
{
	g_autofree char *pattern = pattern_of(settings), *folder = g_path_get_dirname(pattern);

	return !access(folder, R_OK) || bpv_fail(error, "%s: %s", folder, g_strerror(errno));
}

static void close_file(struct player *player)
{
	g_clear_pointer(&player->extractor, bpv_extractor_free);
	g_clear_pointer(&player->recording, bpv_recording_free);
}

static void free_player(void *data)
{
	struct player *player = data;

	close_file(player);
	g_queue_clear_full(&player->files, g_free);
	g_free(player->pattern);
	g_free(player);
}

static void scan(struct replay *replay, struct player *player)
{
	g_autofree char *folder = g_path_get_dirname(player->pattern);
	glob_t found;

	close_file(player);
	g_queue_clear_full(&player->files, g_free);
	player->folder = inotify_add_watch(replay->inotify, folder, IN_CLOSE_WRITE | IN_MOVED_TO);
	if (!glob(player->pattern, 0, NULL, &found))
		for (size_t i = 0; i < found.gl_pathc; i++)
			g_queue_push_tail(&player->files, g_strdup(found.gl_pathv[i]));
	globfree(&found);
}

static void offer(struct replay *replay, struct player *player, const struct inotify_event *event)
{
	g_autofree char *folder = g_path_get_dirname(player->pattern);
	g_autofree char *name = g_path_get_basename(player->pattern);

	if (event->mask & IN_Q_OVERFLOW)
		scan(replay, player);
	else if (event->wd == player->folder && event->len &&
		 !fnmatch(name, event->name, FNM_PERIOD))
		g_queue_push_tail(&player->files,
				  g_str_equal(name, player->pattern) ?
					  g_strdup(event->name) :
					  g_build_filename(folder, event->name, NULL));
}

static void on_arrival(evutil_socket_t fd, short what, void *data)
{
	alignas(struct inotify_event) char
		buffer[16 * (sizeof(struct inotify_event) + NAME_MAX + 1)];
	ssize_t size = read(fd, buffer, sizeof(buffer));
	const struct inotify_event *event;
	struct replay *replay = data;

	for (ssize_t at = 0; at < size; at += sizeof(*event) + event->len) {
		event = (const struct inotify_event *)(buffer + at);
		for (size_t i = 0; i < replay->players->len; i++)
			offer(replay, replay->players->pdata[i], event);
	}
	bpv_timer_set(replay->step, 0);
}

static bool find_threshold(struct player *player, GError **error)
{
	struct bpv_extract_options options = BPV_EXTRACT_DEFAULTS;
	g_auto(bpv_collection) found = { 0 };
	double off_level;

	options.length_s = SAME_BOOT_S;
	if (!bpv_collect(player->names, &default_reading, &options, &found, error))
		return false;
	off_level = bpv_lead_level(found.boots->pdata[0], &found.extraction);
	if (isnan(off_level))
		off_level = found.extraction.rearm;
	if (bpvd_capture_is_below_off(player->device, off_level))
		bpvd_health_off_level(player->device, off_level);
	if (!bpvd_capture_is_tentative(player->device) ||
	    bpvd_capture_is_dwarfed(player->device, found.extraction.threshold, off_level))
		bpvd_capture_found(player->device, &found.extraction, off_level);
	return true;
}

/* Leaves no extractor, and no error, if the store failed. */
static bool open_file(struct player *player, GError **error)
{
	double interval_s = bpvd_preview_interval_s(player->device);
	char *const *names = player->names;
	struct bpv_extraction extraction;

	if (bpvd_capture_is_tentative(player->device))
		find_threshold(player, NULL);
	if (!bpvd_capture_extraction(player->device, &extraction) && !find_threshold(player, error))
		return false;
	if (!bpvd_capture_extraction(player->device, &extraction))
		return true;
	player->stale = false;
	player->recording = bpv_recording_open(&names, &default_reading, error);
	if (!player->recording)
		return false;
	bpvd_health_rate(player->device, bpv_recording_signal(player->recording)->rate_hz);
	player->extractor = bpv_extractor_new(player->recording, &extraction);
	bpv_extractor_find_warm(player->extractor, bpvd_capture_opening(player->device));
	if (interval_s)
		bpv_extractor_show_open(player->extractor, interval_s);
	return true;
}

static char *boot_id(const struct bpvd_device *device, const struct bpv_boot *boot)
{
	g_autofree char *seed = g_strdup_printf("%s\n%s\n%s\n%.6f", device->daemon->name,
						device->name, boot->name, boot->start_s);
	char *hash = g_compute_checksum_for_string(G_CHECKSUM_SHA256, seed, -1);

	hash[16] = '\0';
	return hash;
}

static bool deliver(struct bpvd_device *device, struct bpv_boot *boot)
{
	double until_s = boot->start_s + fmin(SAME_BOOT_S, bpv_boot_length_s(boot) / 2);
	g_autofree char *id = boot_id(device, boot);
	g_autoptr(json_t) file = bpv_json_text(boot->name);
	json_t **mark = &device->record.mark;

	if (json_equal(json_object_get(*mark, "file"), file) &&
	    boot->start_s <= bpv_number_at(*mark, "until_s", 0))
		return true;
	if (device->record.off_since_us)
		bpvd_health_power(device, 0);
	if (boot->end == BPV_BOOT_OPEN) {
		bpvd_preview_boot(device, id, boot);
		return true;
	}
	/* A recording is as long as its maker thought that the boot was. */
	if (boot->end == BPV_BOOT_CUT)
		boot->end = BPV_BOOT_FULL;
	bpvd_replace(mark, json_pack("{sO sf}", "file", file, "until_s", until_s));
	if (!bpvd_take_boot(device, id, boot))
		return false;
	if (boot->end == BPV_BOOT_POWER_LOST)
		bpvd_health_power(device, g_get_real_time());
	return true;
}

static enum progress store_failed(struct player *player, const GError *error)
{
	close_file(player);
	if (error)
		bpvd_storage_failed(player->device->daemon, error, NULL);
	return FAILED;
}

/* @cause is why the file could not be played to its end, or NULL. */
static enum progress finish_file(struct player *player, const GError *cause)
{
	struct bpvd_device *device = player->device;
	g_autoptr(GError) error = NULL;

	if (cause) {
		bpvd_close_alarm(device);
		bpvd_health_lost(device, 1, cause->message);
		if (!bpvd_commit(device, NULL))
			return store_failed(player, NULL);
	}
	if (!bpv_sql_run(device->daemon->store, &error, "REPLACE INTO replayed VALUES (?, ?)", "ss",
			 device->name, player->names[0]))
		return store_failed(player, error);
	close_file(player);
	g_free(g_queue_pop_head(&player->files));
	return PLAYING;
}

static int64_t was_played(struct player *player, GError **error)
{
	struct bpv_store *store = player->device->daemon->store;

	if (!bpv_sql_run(
		    store, error,
		    "CREATE TABLE IF NOT EXISTS replayed (device, file, PRIMARY KEY (device, file))"
		    " WITHOUT ROWID",
		    ""))
		return -1;
	return bpv_sql_count(store, error,
			     "SELECT count(*) FROM replayed WHERE device = ? AND file = ?", "ss",
			     player->device->name, player->names[0]);
}

static enum progress start_file(struct player *player)
{
	g_autoptr(GError) error = NULL;
	int64_t played;

	player->names[0] = g_queue_peek_head(&player->files);
	if (!player->names[0])
		return IDLE;
	played = was_played(player, &error);
	if (played < 0)
		return store_failed(player, error);
	if (played) {
		g_free(g_queue_pop_head(&player->files));
		return PLAYING;
	}
	if (!open_file(player, &error))
		return finish_file(player, error);
	return player->extractor ? PLAYING : FAILED;
}

static bool gave_a_boot(const struct player *player)
{
	g_autoptr(json_t) file = bpv_json_text(player->names[0]);

	return json_equal(json_object_get(player->device->record.mark, "file"), file);
}

static enum progress play(struct player *player)
{
	g_autoptr(GError) error = NULL;
	g_autoptr(bpv_boot) boot = NULL;

	if (bpvd_is_busy(player->device))
		return WAITING;
	if (player->stale)
		close_file(player);
	if (!player->extractor)
		return start_file(player);
	if (bpv_extractor_next(player->extractor, &boot, &error) && !boot && !gave_a_boot(player))
		(void)bpv_fail(&error,
			       "%s: no boot found: the level never passes the threshold from off",
			       player->names[0]);
	if (error || !boot)
		return finish_file(player, error);
	return deliver(player->device, boot) ? PLAYING : store_failed(player, NULL);
}

static void on_step(evutil_socket_t fd, short what, void *data)
{
	static const double pause_s[] = {
		[WAITING] = BUSY_RETRY_S, [FAILED] = FAILURE_RETRY_S, [PLAYING] = 0
	};
	struct replay *replay = data;
	struct bpvd *daemon = replay->source.daemon;
	enum progress most = replay->players->len < daemon->settings->devices->len ? FAILED : IDLE;

	for (size_t i = 0; i < replay->players->len; i++) {
		enum progress progress = play(replay->players->pdata[i]);

		most = MAX(most, progress);
	}
	if (most != IDLE) {
		bpv_timer_set(replay->step, pause_s[most]);
	} else if (daemon->once) {
		daemon->once = false;
		event_base_loopbreak(daemon->base);
	}
}

static void update(struct bpvd_source *source, struct bpvd_device *device)
{
	g_autofree char *pattern = pattern_of(device->settings);
	struct replay *replay = (struct replay *)source;
	struct player *player = device->watch;
	g_autoptr(GError) error = NULL;

	if (!player) {
		device->watch = player = g_new0(struct player, 1);
		player->device = device;
		g_ptr_array_add(replay->players, player);
	}
	player->stale = true;
	if (g_strcmp0(pattern, player->pattern)) {
		g_free(player->pattern);
		player->pattern = g_steal_pointer(&pattern);
		scan(replay, player);
		bpvd_health_silence(device,
				    check(device->settings, &error) ? NULL : error->message);
	}
	bpv_timer_set(replay->step, 0);
}

static void remove_player(struct bpvd_source *source, struct bpvd_device *device)
{
	g_ptr_array_remove(((struct replay *)source)->players, device->watch);
}

static struct bpvd_source *open_replay(struct bpvd *daemon)
{
	struct replay *replay = g_new0(struct replay, 1);

	replay->source = (struct bpvd_source){ &bpvd_replay_source, daemon };
	replay->players = g_ptr_array_new_with_free_func(free_player);
	replay->inotify = inotify_init1(IN_CLOEXEC | IN_NONBLOCK);
	replay->arrival =
		event_new(daemon->base, replay->inotify, EV_READ | EV_PERSIST, on_arrival, replay);
	replay->step = evtimer_new(daemon->base, on_step, replay);
	event_add(replay->arrival, NULL);
	return &replay->source;
}

static void close_replay(struct bpvd_source *source)
{
	struct replay *replay = (struct replay *)source;

	event_free(replay->step);
	event_free(replay->arrival);
	close(replay->inotify);
	g_ptr_array_unref(replay->players);
	g_free(replay);
}

const struct bpvd_source_ops bpvd_replay_source = {
	.open = open_replay,
	.close = close_replay,
	.update = update,
	.remove = remove_player,
	.check = check,
};
