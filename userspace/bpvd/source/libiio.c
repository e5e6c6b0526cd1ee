// SPDX-License-Identifier: GPL-2.0 OR MIT
/*
 * The source for an ADC that libiio reads, here or through iiod, and for a hwmon chip. Reads
 * block, so each device has a thread, which only queues samples.
 */
#include <math.h>

#include "core/error.h"
#include "core/job.h"
#include "core/timer.h"
#include "input/adc/adc.h"
#include "input/adc/hwmon.h"
#include "input/adc/live.h"
#include "source/kernel/kernel.h"
#include "source/stream.h"

#define POLL_S 0.1
/* Beyond two samples. The first block takes longer, since the rate is measured first. */
#define SILENT_S 3
#define FIRST_BLOCK_S 20
#define FIRST_BLOCK_SAMPLES 20
#define MAX_RETRY_S 16
/* While the store fails, so many samples wait. The rest become a gap. */
#define MAX_QUEUED_SAMPLES (1 << 22)
/* A shorter gap shows only in the boot that has it. */
#define UNWATCHED_GAP_S 1

/* The thread's. It sets @signal before it queues the first block, and @error as it ends. */
struct reader {
	struct link *link; /* not for the thread */
	char *names[2];
	struct bpv_read_options options;
	struct bpvd_wiring wiring;
	GStringChunk *texts;
	gint stop, queued_samples;
	GAsyncQueue *blocks; /* of struct queued */
	struct bpv_signal signal;
	GError *error;
};

struct queued {
	struct bpv_block block;
	float samples[];
};

/* A device's connection. */
struct link {
	struct bpvd_device *device;
	char wiring[BPVD_DIGEST_SIZE]; /* what it was made with */
	struct bpv_job *job;
	struct reader *reader; /* lives as long as @job */
	struct bpvd_follower follower;
	struct bpvd_stream *stream;
	bool ended; /* the stream has all that will come */
	char *problem; /* why, or NULL if the wiring has changed */
	double due_s; /* when the next block is overdue, or when to connect again */
	unsigned int failures;
};

struct libiio {
	struct bpvd_source source;
	GPtrArray *links;
	struct event *poll;
};

/* @set_up it as @wiring says, or only see that it is there. */
static bool find_channel(const struct bpvd_wiring *wiring, bool set_up, GError **error)
{
	const char *name;
	g_autofree char *host = bpv_live_split(wiring->source, &name);
	g_autoptr(iio_context) context = bpv_adc_connect(host, error);
	struct iio_device *adc = context ? bpv_adc_find(context, name, error) : NULL;
	struct iio_channel *channel =
		adc ? bpv_adc_find_channel(adc, wiring->channel, error) : NULL;

	return channel && (!set_up || kernel_set_up_channel(channel, wiring, error));
}

static bool check(const struct bpvd_device_settings *settings, GError **error)
{
	const struct bpvd_wiring *wiring = &settings->wiring;
	const char *name;
	g_autofree char *host = bpv_live_split(wiring->source, &name);
	g_autoptr(iio_context) remote = NULL;
	g_autoptr(GPtrArray) channels = NULL;

	if (!bpv_hwmon_chip(name))
		return find_channel(wiring, false, error);
	remote = host ? bpv_adc_connect(host, error) : NULL;
	if (host && !remote)
		return false;
	channels = bpv_hwmon_list(remote);
	return bpv_hwmon_find(channels, bpv_hwmon_chip(name), wiring->channel, error);
}

/* As bpv.ko applies a shunt and a gain. Returns the factor for each sample. */
static float convert(struct bpv_signal *signal, const struct bpvd_wiring *wiring)
{
	bool shunt = wiring->shunt_ohms && signal->unit == BPV_UNIT_VOLT;
	double factor = 1 / (wiring->gain ?: 1) / (shunt ? wiring->shunt_ohms : 1);

	signal->unit = shunt ? BPV_UNIT_AMPERE : signal->unit;
	signal->clip_low *= factor;
	signal->clip_high *= factor;
	return factor;
}

static void queue_block(struct reader *reader, const struct bpv_block *block, float factor)
{
	struct queued *queued = g_malloc(sizeof(*queued) + block->count * sizeof(float));

	queued->block = *block;
	queued->block.samples = queued->samples;
	for (size_t i = 0; i < block->count; i++)
		queued->samples[i] = factor * block->samples[i];
	g_atomic_int_add(&reader->queued_samples, block->count);
	g_async_queue_push(reader->blocks, queued);
}

static void read_samples(void *data)
{
	struct reader *reader = data;
	const struct bpvd_wiring *wiring = &reader->wiring;
	g_autoptr(bpv_recording) recording = NULL;
	char *const *names = reader->names;
	struct bpv_block block;
	uint64_t dropped = 0;
	float factor;

	if ((wiring->attributes || wiring->trigger || wiring->range) &&
	    !find_channel(wiring, true, &reader->error))
		return;
	recording = bpv_recording_open(&names, &reader->options, &reader->error);
	if (!recording)
		return;
	reader->signal = *bpv_recording_signal(recording);
	factor = convert(&reader->signal, wiring);
	while (bpv_recording_read(recording, &block, &reader->error) && block.count) {
		block.gap += dropped;
		dropped = 0;
		if (g_atomic_int_get(&reader->queued_samples) < MAX_QUEUED_SAMPLES)
			queue_block(reader, &block, factor);
		else
			dropped = block.gap + block.count;
	}
}

/* The stream begins after a time in which the device may have booted. */
static bool start_stream(struct link *link)
{
	const struct bpv_signal *signal = &link->reader->signal;
	struct bpvd_device *device = link->device;
	g_autofree char *version = g_uuid_string_random();
	struct bpvd_step *step = bpvd_begin(device);

	bpvd_on_no_open_boot(step);
	if (device->position.seen_us)
		bpvd_on_unwatched(step, device->position.seen_us, signal->epoch_us, true,
				  "not watched");
	else
		bpvd_on_missed_start(step);
	bpvd_on_silence(step, NULL);
	bpvd_on_watching(step, true);
	if (!bpvd_commit(device))
		return false;
	link->stream =
		bpvd_stream_new(device, &link->follower, signal, link->reader->names[0], version);
	link->failures = 0;
	return true;
}

/* False if none is there, or it cannot be taken yet. */
static bool take_block(struct link *link)
{
	struct reader *reader = link->reader;
	g_autofree struct queued *queued = NULL;
	int64_t now_us = g_get_real_time();
	double gap_s;

	if (!reader || g_async_queue_length(reader->blocks) <= 0 ||
	    (!link->stream && !start_stream(link)))
		return false;
	queued = g_async_queue_pop(reader->blocks);
	g_atomic_int_add(&reader->queued_samples, -(gint)queued->block.count);
	gap_s = queued->block.gap / reader->signal.rate_hz;
	/* Whether it may have booted is for the extractor to say. */
	if (gap_s >= UNWATCHED_GAP_S)
		bpvd_tell(link->device, bpvd_on_unwatched, now_us - (int64_t)(gap_s * 1e6), now_us,
			  false, "not watched");
	bpvd_stream_push(link->stream, &queued->block);
	link->device->position.seen_us = now_us;
	link->due_s = bpv_now_s() + SILENT_S + 2 / reader->signal.rate_hz;
	return true;
}

static void disconnect(struct link *link, const char *problem)
{
	while (take_block(link))
		continue;
	if (link->reader)
		g_atomic_int_set(&link->reader->stop, true);
	link->reader = NULL;
	g_clear_pointer(&link->job, bpv_job_abandon);
	if (link->stream && !link->ended)
		bpvd_stream_push(link->stream, &(struct bpv_block){ 0 });
	link->ended = true;
	g_free(link->problem);
	link->problem = g_strdup(problem);
	link->failures++;
	link->due_s = bpv_now_s() + MIN(link->failures, MAX_RETRY_S);
}

static void on_reader_done(void *data)
{
	struct reader *reader = data;

	reader->link->job = NULL;
	disconnect(reader->link, reader->error ? reader->error->message : "the samples have ended");
}

static void free_reader(void *data)
{
	struct reader *reader = data;

	g_async_queue_unref(reader->blocks);
	g_string_chunk_free(reader->texts);
	g_clear_error(&reader->error);
	g_free(reader);
}

static char *keep(struct reader *reader, const char *text)
{
	return text ? g_string_chunk_insert(reader->texts, text) : NULL;
}

static void connect_link(struct link *link)
{
	static const struct bpv_job_ops ops = { read_samples, on_reader_done, free_reader };
	const struct bpvd_wiring *wiring = &link->device->state.settings->wiring;
	struct reader *reader = g_new(struct reader, 1);
	g_autoptr(GError) error = NULL;

	/* The settings may be reloaded while the thread runs. */
	*reader = (struct reader){
		.link = link,
		.options = { .rate_hz = wiring->rate_hz,
			     .stop = &reader->stop,
			     .keep_repeats = true },
		.wiring = *wiring,
		.texts = g_string_chunk_new(BPVD_PHRASE_SIZE),
		.blocks = g_async_queue_new_full(g_free),
	};
	reader->wiring.source = reader->names[0] = keep(reader, wiring->source);
	reader->wiring.channel = reader->options.channel = keep(reader, wiring->channel);
	reader->wiring.trigger = keep(reader, wiring->trigger);
	reader->wiring.attributes = keep(reader, wiring->attributes);
	link->job = bpv_job_start(link->device->daemon->base, &ops, reader, &error);
	link->reader = link->job ? reader : NULL;
	link->ended = false;
	link->due_s = bpv_now_s() + FIRST_BLOCK_S + FIRST_BLOCK_SAMPLES / (wiring->rate_hz ?: 1);
	if (!link->job)
		disconnect(link, error->message);
}

/* False if the store failed. */
static bool drain(struct link *link)
{
	enum bpvd_progress progress;

	do {
		progress = link->stream ? bpvd_stream_run(link->stream) : BPVD_STREAM_EMPTY;
	} while (progress == BPVD_STREAM_BUSY ||
		 (progress == BPVD_STREAM_EMPTY && take_block(link)));
	return progress == BPVD_STREAM_EMPTY;
}

static void serve(struct link *link)
{
	struct bpvd_device *device = link->device;
	struct bpvd_step *step;

	if (!drain(link))
		return;
	if (link->job && bpv_now_s() > link->due_s)
		disconnect(link, "the ADC sends nothing");
	if (link->job || !drain(link))
		return;
	g_clear_pointer(&link->stream, bpvd_stream_free);
	step = bpvd_begin(device);
	bpvd_on_watching(step, false);
	if (link->problem)
		bpvd_on_silence(step, link->problem);
	if (bpvd_commit(device) && bpv_now_s() >= link->due_s)
		connect_link(link);
}

static void on_poll(evutil_socket_t fd, short what, void *data)
{
	struct libiio *libiio = data;

	for (size_t i = 0; i < libiio->links->len; i++)
		serve(libiio->links->pdata[i]);
	if (libiio->links->len)
		bpv_timer_set(libiio->poll,
			      bpv_store_is_behind(libiio->source.daemon->store) ? 1 : POLL_S);
}

static void update(struct bpvd_source *source, struct bpvd_device *device)
{
	struct libiio *libiio = (struct libiio *)source;
	struct link *link = device->watch;
	char wiring[BPVD_DIGEST_SIZE];

	bpvd_digest_wiring(wiring, &device->state.settings->wiring);
	if (!link) {
		device->watch = link = g_new0(struct link, 1);
		link->device = device;
		g_ptr_array_add(libiio->links, link);
		bpv_timer_ensure(libiio->poll, 0);
	} else if (!g_str_equal(wiring, link->wiring)) {
		link->failures = 0;
		disconnect(link, NULL);
	}
	bpvd_set_text(link->wiring, wiring);
	if (link->stream)
		bpvd_stream_update(link->stream);
}

/* A boot that is under way gets its final event. */
static void end_link(struct link *link)
{
	disconnect(link, NULL);
	drain(link);
}

static void remove_link(struct bpvd_source *source, struct bpvd_device *device)
{
	end_link(device->watch);
	g_ptr_array_remove(((struct libiio *)source)->links, device->watch);
}

static void finish(struct bpvd_source *source)
{
	struct libiio *libiio = (struct libiio *)source;

	event_del(libiio->poll);
	for (size_t i = 0; i < libiio->links->len; i++)
		end_link(libiio->links->pdata[i]);
}

static void free_link(void *data)
{
	struct link *link = data;

	if (link->reader)
		g_atomic_int_set(&link->reader->stop, true);
	bpv_job_abandon(link->job);
	bpvd_stream_free(link->stream);
	bpvd_follower_clear(&link->follower);
	g_free(link->problem);
	g_free(link);
}

static struct bpvd_source *open_libiio(struct bpvd *daemon)
{
	struct libiio *libiio = g_new(struct libiio, 1);

	libiio->source = (struct bpvd_source){ &bpvd_libiio_source, daemon };
	libiio->links = g_ptr_array_new_with_free_func(free_link);
	libiio->poll = evtimer_new(daemon->base, on_poll, libiio);
	return &libiio->source;
}

static void close_libiio(struct bpvd_source *source)
{
	struct libiio *libiio = (struct libiio *)source;

	event_free(libiio->poll);
	g_ptr_array_unref(libiio->links);
	g_free(libiio);
}

const struct bpvd_source_ops bpvd_libiio_source = {
	.open = open_libiio,
	.close = close_libiio,
	.update = update,
	.remove = remove_link,
	.finish = finish,
	.check = check,
};
