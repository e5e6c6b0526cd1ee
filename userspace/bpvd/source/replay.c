// SPDX-License-Identifier: GPL-2.0 OR MIT
/*
 * The source that plays recordings, as fast as they can be judged. It plays each file once, also
 * across restarts, and takes up those that appear or change later.
 */
#include <errno.h>
#include <fnmatch.h>
#include <glob.h>
#include <limits.h>
#include <stdalign.h>
#include <string.h>
#include <sys/inotify.h>
#include <sys/stat.h>
#include <unistd.h>

#include "core/error.h"
#include "core/timer.h"
#include "gateway/storage.h"
#include "source/sources.h"
#include "source/stream.h"
#include "store/replayed.h"

#define BUSY_RETRY_S 0.02
#define FAILURE_RETRY_S 1

struct player {
	struct bpvd_device *device;
	char *pattern;
	int folder; /* an inotify watch */
	GQueue files; /* the first is being played */
	struct bpvd_follower follower;
	char *names[2], *version, *channel;
	struct bpv_read_options options;
	struct bpv_recording *recording;
	struct bpvd_stream *stream;
	bool ended; /* the stream has all of the recording that can be read */
	GError *cause; /* why that is not the whole */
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
	g_clear_pointer(&player->stream, bpvd_stream_free);
	g_clear_pointer(&player->version, g_free);
	g_clear_error(&player->cause);
	player->ended = false;
	g_clear_pointer(&player->recording, bpv_recording_free);
	g_clear_pointer(&player->channel, g_free);
}

static void free_player(void *data)
{
	struct player *player = data;

	close_file(player);
	g_queue_clear_full(&player->files, g_free);
	bpvd_follower_clear(&player->follower);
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

static char *digest_file(const char *path)
{
	g_autoptr(GChecksum) checksum = g_checksum_new(G_CHECKSUM_MD5);
	FILE *file = fopen(path, "re");
	unsigned char buffer[1 << 14];
	size_t size;

	if (!file)
		return g_strdup("unread");
	while ((size = fread(buffer, 1, sizeof(buffer), file)))
		g_checksum_update(checksum, buffer, size);
	(void)fclose(file);
	return g_strndup(g_checksum_get_string(checksum), BPVD_DIGEST_SIZE - 1);
}

/*
 * A version is "SIZE TIME DIGEST". The first two spare reading every old file at each start, and
 * the last spares playing one again that was only touched or copied back. Returns whether the
 * file is as it was when it was @played.
 */
static bool find_version(struct player *player, const char *played)
{
	g_autofree char *stamp = NULL, *digest = NULL;
	struct stat file = { 0 };
	bool regular = !stat(player->names[0], &file) && S_ISREG(file.st_mode);
	int64_t time_us =
		(int64_t)file.st_mtim.tv_sec * G_USEC_PER_SEC + file.st_mtim.tv_nsec / 1000;

	player->device->position.file_time_us = time_us;
	stamp = g_strdup_printf("%jd %jd ", (intmax_t)file.st_size,
				(intmax_t)file.st_ctim.tv_sec * G_USEC_PER_SEC +
					file.st_ctim.tv_nsec / 1000);
	if (played && (!regular || g_str_has_prefix(played, stamp))) {
		player->version = g_strdup(played);
		return true;
	}
	digest = regular ? digest_file(player->names[0]) : g_strdup("none");
	player->version = g_strconcat(stamp, digest, NULL);
	return played && (!*played || g_str_has_suffix(played, digest));
}

static enum progress store_failed(struct player *player, const GError *error)
{
	close_file(player);
	if (error)
		bpvd_storage_failed(player->device->daemon, error, NULL);
	return FAILED;
}

static enum progress next_file(struct player *player)
{
	close_file(player);
	player->device->daemon->worked = true;
	g_free(g_queue_pop_head(&player->files));
	return PLAYING;
}

static enum progress finish_file(struct player *player)
{
	struct bpvd_device *device = player->device;
	g_autoptr(GError) error = NULL;

	if (player->cause) {
		struct bpvd_step *step = bpvd_begin(device);

		bpvd_on_no_open_boot(step);
		bpvd_on_lost_boots(step, 1, player->cause->message);
		if (!bpvd_commit(device))
			return store_failed(player, NULL);
	}
	if (!bpv_store_put_replayed(device->daemon->store, device->name, player->names[0],
				    player->version, &error))
		return store_failed(player, error);
	return next_file(player);
}

static enum progress start_file(struct player *player)
{
	struct bpvd_device *device = player->device;
	char *const *names = player->names;
	g_autoptr(GError) error = NULL;
	g_autofree char *played = NULL, *version = NULL;

	player->names[0] = g_queue_peek_head(&player->files);
	if (!player->names[0])
		return IDLE;
	if (!bpv_store_replayed(device->daemon->store, device->name, player->names[0], &played,
				&error))
		return store_failed(player, error);
	if (find_version(player, played))
		return g_str_equal(played, player->version) ? next_file(player) :
							      finish_file(player);
	if (played)
		bpvd_set_text(device->position.file, NULL);
	/* The settings may be reloaded while the file is read. */
	player->options.channel = player->channel =
		g_strdup(device->state.settings->wiring.channel);
	player->recording = bpv_recording_open(&names, &player->options, &player->cause);
	if (!player->recording)
		return finish_file(player);
	/* With what it replaces, so that a file that comes back for a second time is new, too. */
	version = g_strconcat(played ?: "", strrchr(player->version, ' '), NULL);
	player->stream =
		bpvd_stream_new(device, &player->follower, bpv_recording_signal(player->recording),
				player->names[0], version);
	return PLAYING;
}

static enum progress read_on(struct player *player)
{
	struct bpv_block block;

	if (player->ended) {
		if (!player->cause && !bpvd_stream_gave_a_boot(player->stream))
			(void)bpv_fail(
				&player->cause,
				"%s: no boot found: the level never passes the threshold from off",
				player->names[0]);
		return finish_file(player);
	}
	if (bpv_recording_read(player->recording, &block, &player->cause))
		bpvd_stream_push(player->stream, &block);
	player->ended = player->cause || !block.count;
	return PLAYING;
}

static enum progress play(struct player *player)
{
	struct bpvd_device *device = player->device;

	if (!device->state.watched && !*device->state.silence &&
	    !bpvd_tell(device, bpvd_on_watching, true))
		return FAILED;
	if (bpvd_is_busy(&device->state))
		return WAITING;
	if (!player->stream)
		return start_file(player);
	switch (bpvd_stream_run(player->stream)) {
	case BPVD_STREAM_EMPTY:
		return read_on(player);
	case BPVD_STREAM_BUSY:
		return PLAYING;
	default:
		return store_failed(player, NULL);
	}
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
		event_base_loopbreak(daemon->base);
	}
}

static void update(struct bpvd_source *source, struct bpvd_device *device)
{
	g_autofree char *pattern = pattern_of(device->state.settings);
	struct replay *replay = (struct replay *)source;
	struct player *player = device->watch;
	g_autoptr(GError) error = NULL;

	if (!player) {
		device->watch = player = g_new0(struct player, 1);
		player->device = device;
		g_ptr_array_add(replay->players, player);
	}
	if (player->stream)
		bpvd_stream_update(player->stream);
	if (g_strcmp0(pattern, player->pattern)) {
		g_free(player->pattern);
		player->pattern = g_steal_pointer(&pattern);
		scan(replay, player);
		bpvd_on_silence(bpvd_begin(device),
				check(device->state.settings, &error) ? NULL : error->message);
		bpvd_on_watching(&device->step, !error);
		bpvd_commit(device);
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
