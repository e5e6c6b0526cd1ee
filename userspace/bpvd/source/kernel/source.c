// SPDX-License-Identifier: GPL-2.0 OR MIT
/* Keeps the connection to bpv.ko, and decides when to look at what. */
#include <math.h>

#include "core/timer.h"
#include "gateway/roster.h"
#include "source/kernel/kernel.h"
#include "input/netlink/listener.h"
#include "output/outbox.h"
#include "detect/warm/matcher.h"

#define REVIEW_S 1 /* while something is amiss or under way */
#define RESTING_REVIEW_S 10 /* otherwise only an ADC's settings change without a notice */
#define ADC_CHECK_S 2
#define MATCH_S 0.25 /* warm reboots are found this much later, at most */
#define BUSY_S 0.1 /* while a boot is under way, or the first is awaited */
#define PROBE_S 60 /* drivers may be loaded this long after bpvd has started */
#define DEVICE_TREE "/sys/firmware/devicetree/base/compatible"

static void disconnect(struct kernel *kernel)
{
	g_clear_pointer(&kernel->netlink, bpv_netlink_close);
	g_hash_table_remove_all(kernel->adcs);
	for (size_t i = 0; i < kernel->watches->len; i++) {
		struct watch *watch = kernel->watches->pdata[i];

		watch->exists = false;
		watch->retry_ns = watch->failures = 0;
		g_clear_pointer(&watch->open, bpv_window_free);
	}
}

/* A sensor of the device tree is listed only once its ADC has a driver. It is late, not removed. */
static void settle_departed(struct kernel *kernel)
{
	if (kernel->settled || bpv_boottime_ns() < kernel->probed_ns)
		return;
	bpvd_settle_departed(kernel->source.daemon);
	kernel->settled = true;
}

static void go_blind(struct kernel *kernel, const GError *cause)
{
	disconnect(kernel);
	if (!kernel_is_needed(kernel)) {
		settle_departed(kernel);
		/* The listener tells when it is loaded. */
		if (kernel->listener && kernel->settled)
			kernel->review_due_ns = INT64_MAX;
		return;
	}
	if (!kernel->told_blind)
		bpvd_raise(kernel->source.daemon, BPV_EVENT_GATEWAY_BLIND,
			   "bpv.ko watches no device: %s; bpvd keeps trying", cause->message);
	kernel->told_blind = true;
	for (size_t i = 0; i < kernel->watches->len; i++)
		bpvd_tell(((struct watch *)kernel->watches->pdata[i])->device, bpvd_on_silence,
			  cause->message);
}

static void look_now(struct kernel *kernel)
{
	kernel->changed = true;
	bpv_timer_set(kernel->poll, 0);
}

static void on_notice(const char *name, uint32_t changes, void *kernel)
{
	/* A gap shows in the window that has it. */
	if (!name || changes & ~BPV_CHANGE_GAP)
		((struct kernel *)kernel)->changed = true;
}

static void on_module(bool loaded, void *kernel)
{
	disconnect(kernel);
	((struct kernel *)kernel)->changed = true;
}

static void on_poll(evutil_socket_t fd, short what, void *data);

static void on_notices(evutil_socket_t fd, short what, void *data)
{
	struct kernel *kernel = data;

	/* Without a listener the reviews still find everything, and open another. */
	if (!bpv_listener_dispatch(kernel->listener, NULL)) {
		g_clear_pointer(&kernel->notices, event_free);
		g_clear_pointer(&kernel->listener, bpv_listener_close);
		kernel->review_due_ns = 0;
	}
	if (kernel->changed)
		on_poll(-1, 0, kernel);
}

static bool connect_module(struct kernel *kernel, GError **error)
{
	static const struct bpv_listener_ops ops = { .notice = on_notice, .module = on_module };

	if (!kernel->listener) {
		kernel->listener = bpv_listener_open(&ops, kernel, false, error);
		if (!kernel->listener)
			return false;
		kernel->notices =
			event_new(kernel->source.daemon->base, bpv_listener_fd(kernel->listener),
				  EV_READ | EV_PERSIST, on_notices, kernel);
		event_add(kernel->notices, NULL);
		event_active(kernel->notices, EV_READ, 0);
	}
	if (kernel->netlink)
		return true;
	kernel->netlink = bpv_netlink_open(error);
	kernel->swept = kernel->settled = false;
	if (!kernel->netlink || !bpv_netlink_claim(kernel->netlink, error))
		return false;
	if (kernel->outbox)
		bpv_outbox_reconnected(kernel->outbox);
	return true;
}

static void add_sensors(struct bpvd *daemon, const GArray *sensors)
{
	for (size_t i = 0; daemon->settings->device_tree && i < sensors->len; i++) {
		const char *name = g_array_index(sensors, struct bpv_sensor, i).name;

		if (bpv_name_check(name, NULL))
			bpvd_add_device(daemon, name);
		if (bpvd_find_device(daemon, name))
			bpvd_find_device(daemon, name)->in_tree = true;
	}
}

/* For a device that left the configuration while bpvd was not running. */
static void sweep(struct kernel *kernel, const struct bpv_watch_status *status)
{
	uint64_t count = status->counters.queued + status->counters.open;
	struct bpvd *daemon = kernel->source.daemon;
	json_t *event;

	if (!bpv_netlink_delete_watch(kernel->netlink, status->name, true, NULL) || !count ||
	    !bpv_name_check(status->name, NULL))
		return;
	event = bpv_event_new(BPV_EVENT_BOOT_LOST, daemon->name, status->name,
			      "boots left unjudged, as it is no longer watched: %" G_GUINT64_FORMAT,
			      count);
	json_object_set_new(event, "count", json_integer(count));
	bpv_outputs_raise(daemon->outputs, event);
}

static bool read_statuses(struct kernel *kernel, GError **error)
{
	g_autoptr(GArray) statuses = bpv_netlink_list_watches(kernel->netlink, error);
	struct bpvd *daemon = kernel->source.daemon;

	if (!statuses)
		return false;
	for (size_t i = 0; i < kernel->watches->len; i++)
		((struct watch *)kernel->watches->pdata[i])->exists = false;
	for (size_t i = 0; i < statuses->len; i++) {
		const struct bpv_watch_status *status =
			&g_array_index(statuses, struct bpv_watch_status, i);
		struct bpvd_device *device = bpvd_find_device(daemon, status->name);
		bool ours = device && device->source == &kernel->source;
		struct watch *watch = ours ? device->watch : NULL;

		if (watch) {
			watch->status = *status;
			watch->exists = true;
		} else if (!kernel->swept && device) {
			/* It has another source now, which needs the ADC. */
			bpv_netlink_delete_watch(kernel->netlink, status->name, true, NULL);
		} else if (!kernel->swept &&
			   !bpvd_settings_device(daemon->settings, status->name)) {
			sweep(kernel, status);
		}
	}
	settle_departed(kernel);
	kernel->swept = true;
	return true;
}

static void report_state(struct watch *watch)
{
	const struct bpv_watch_status *status = &watch->status;

	if (watch->problem || !watch->exists) {
		bpvd_tell(watch->device, bpvd_on_silence, watch->problem ?: "the watch is gone");
	} else if (status->state == BPV_STATE_RUNNING) {
		/* Until its first sample, a watch that was just attached proves nothing. */
		if (bpv_boottime_ns() - status->newest_ns < 2 * NS_PER_S + 2e9 / status->rate_hz &&
		    status->newest_ns)
			bpvd_tell(watch->device, bpvd_on_silence, NULL);
	} else if (status->state != BPV_STATE_STOPPED) {
		bpvd_tell(watch->device, bpvd_on_silence, bpv_watch_state_text(status->state));
	}
}

static void report_rate(struct watch *watch)
{
	if (is_attached(watch) && !watch->stale && watch->status.rate_hz)
		bpvd_tell(watch->device, bpvd_on_signal, watch->status.sample_hz,
			  watch->status.calibration.unit);
}

static void report_power(struct watch *watch)
{
	const struct bpv_watch_status *status = &watch->status;

	if (watch->exists && status->power != BPV_POWER_UNKNOWN)
		bpvd_tell(watch->device, bpvd_on_power,
			  status->power == BPV_POWER_OFF ?
				  bpv_boottime_to_unix_us(status->power_since_ns) :
				  0);
}

static bool review(struct kernel *kernel, GError **error)
{
	g_autoptr(GArray) sensors = NULL;
	g_autoptr(GArray) windows = NULL;
	int64_t now_ns = bpv_boottime_ns();

	if (!connect_module(kernel, error))
		return false;
	sensors = bpv_netlink_list_sensors(kernel->netlink, error);
	if (!sensors)
		return false;
	add_sensors(kernel->source.daemon, sensors);
	if (!read_statuses(kernel, error))
		return false;
	windows = bpv_netlink_list_windows(kernel->netlink, error);
	if (!windows)
		return false;
	kernel->told_blind = false;

	/* A rise is told before its boot's verdict, and a drop after it. */
	for (size_t i = 0; i < kernel->watches->len; i++) {
		struct watch *watch = kernel->watches->pdata[i];

		if (watch->status.power == BPV_POWER_ON)
			report_power(watch);
		if (watch->exists && kernel_collect(kernel, watch, windows, now_ns))
			kernel_account(watch);
		if (!watch->undecided)
			report_power(watch);
	}
	kernel_attach(kernel, sensors);
	for (size_t i = 0; i < kernel->watches->len; i++) {
		report_state(kernel->watches->pdata[i]);
		report_rate(kernel->watches->pdata[i]);
	}
	return true;
}

static bool is_watch_resting(const struct watch *watch)
{
	const struct bpv_watch_status *status = &watch->status;
	const struct bpvd_device *device = watch->device;

	return is_attached(watch) && status->state == BPV_STATE_RUNNING &&
	       status->watching_since_ns && !status->counters.open && !status->counters.queued &&
	       !watch->problem && !watch->stale && !*device->state.silence &&
	       device->state.watched && !bpvd_is_busy(&device->state) &&
	       !bpvd_may_be_idle(&device->state);
}

static bool is_resting(const struct kernel *kernel)
{
	for (size_t i = 0; i < kernel->watches->len; i++)
		if (!is_watch_resting(kernel->watches->pdata[i]))
			return false;
	return kernel->listener && !bpv_store_is_behind(kernel->source.daemon->store) &&
	       kernel_adcs_are_steady(kernel);
}

static void review_and_check(struct kernel *kernel, int64_t now_ns)
{
	/* A little early, so that a tick that is exact does not miss them. */
	int64_t from_ns = now_ns - NS_PER_S / 10;
	g_autoptr(GError) error = NULL;

	kernel->changed = false;
	kernel->review_due_ns = from_ns + REVIEW_S * NS_PER_S;
	if (!review(kernel, &error)) {
		go_blind(kernel, error);
	} else if (now_ns >= kernel->check_due_ns) {
		kernel->check_due_ns = from_ns + ADC_CHECK_S * NS_PER_S;
		kernel_check_adcs(kernel);
		for (size_t i = 0; i < kernel->watches->len; i++)
			kernel_check_pace(kernel, kernel->watches->pdata[i]);
		if (is_resting(kernel))
			kernel->review_due_ns = from_ns + RESTING_REVIEW_S * NS_PER_S;
	}
}

/* Infinite if the daemon's tick is enough. */
static double poll_interval_s(const struct watch *watch)
{
	if (!is_attached(watch) || watch->status.state != BPV_STATE_RUNNING)
		return INFINITY;
	if (watch->open && bpvd_preview_interval_s(&watch->device->state))
		return CLAMP(bpvd_preview_interval_s(&watch->device->state) / 2, BUSY_S, MATCH_S);
	if (!watch->status.has_threshold)
		return BUSY_S;
	return watch->matcher ? MATCH_S : INFINITY;
}

static void on_poll(evutil_socket_t fd, short what, void *data)
{
	int64_t now_ns = bpv_boottime_ns();
	struct kernel *kernel = data;
	double interval_s = INFINITY;

	if (kernel->changed || now_ns >= kernel->review_due_ns)
		review_and_check(kernel, now_ns);
	if (kernel->netlink) {
		kernel_follow_levels(kernel);
		for (size_t i = 0; i < kernel->watches->len; i++) {
			kernel_preview(kernel, kernel->watches->pdata[i]);
			interval_s = fmin(interval_s, poll_interval_s(kernel->watches->pdata[i]));
		}
	}
	if (kernel->changed && kernel->netlink)
		interval_s = 0;
	if (isfinite(interval_s))
		bpv_timer_set(kernel->poll, interval_s);
}

/* Polls count from the tick, so that the two share a wake-up. */
static void tick(struct bpvd_source *source)
{
	on_poll(-1, 0, source);
}

/* No more than a review, because checking the ADCs could leave watches stopped. */
static void finish(struct bpvd_source *source)
{
	struct kernel *kernel = (struct kernel *)source;

	if (kernel->netlink)
		review(kernel, NULL);
}

static void free_watch(void *data)
{
	struct watch *watch = data;

	bpv_window_free(watch->open);
	bpv_matcher_free(watch->matcher);
	g_array_unref(watch->levels.values);
	g_array_unref(watch->samples.values);
	bpvd_follower_clear(&watch->follower);
	g_free(watch->problem);
	g_free(watch);
}

static void update(struct bpvd_source *source, struct bpvd_device *device)
{
	struct kernel *kernel = (struct kernel *)source;
	struct watch *watch = device->watch;

	if (!watch) {
		device->watch = watch = g_new0(struct watch, 1);
		watch->device = device;
		watch->levels.name = device->name;
		watch->levels.values = g_array_new(FALSE, FALSE, sizeof(float));
		watch->samples.name = device->name;
		watch->samples.values = g_array_new(FALSE, FALSE, sizeof(float));
		g_ptr_array_add(kernel->watches, watch);
	}
	watch->stale = true;
	watch->retry_ns = watch->failures = 0;
	kernel_restart_levels(watch);
	look_now(kernel);
}

static void remove_watch(struct bpvd_source *source, struct bpvd_device *device)
{
	struct kernel *kernel = (struct kernel *)source;
	struct watch *watch = device->watch;

	/* Stopping ends an open window, so that every boot that was found gets its event. */
	if (kernel->netlink && watch->exists) {
		g_autoptr(GArray) windows = NULL;

		bpv_netlink_stop_watch(kernel->netlink, device->name, true, NULL);
		windows = bpv_netlink_list_windows(kernel->netlink, NULL);
		if (windows)
			kernel_collect(kernel, watch, windows, INT64_MAX);
		bpv_netlink_delete_watch(kernel->netlink, device->name, true, NULL);
	}
	g_ptr_array_remove(kernel->watches, watch);
}

static struct bpvd_source *open_kernel(struct bpvd *daemon)
{
	struct kernel *kernel = g_new0(struct kernel, 1);

	kernel->source = (struct bpvd_source){ &bpvd_kernel_source, daemon };
	kernel->watches = g_ptr_array_new_with_free_func(free_watch);
	kernel->adcs = kernel_adcs_new();
	kernel->poll = evtimer_new(daemon->base, on_poll, kernel);
	if (g_file_test(DEVICE_TREE, G_FILE_TEST_EXISTS))
		kernel->probed_ns = bpv_boottime_ns() + PROBE_S * NS_PER_S;
	/* Before the first event is published. The first review tells of a failure. */
	if (!connect_module(kernel, NULL))
		disconnect(kernel);
	look_now(kernel);
	return &kernel->source;
}

/* The watches stay in the kernel, and keep the boots that come until bpvd is back. */
static void close_kernel(struct bpvd_source *source)
{
	struct kernel *kernel = (struct kernel *)source;

	disconnect(kernel);
	g_clear_pointer(&kernel->notices, event_free);
	bpv_listener_close(kernel->listener);
	event_free(kernel->poll);
	g_ptr_array_unref(kernel->watches);
	g_hash_table_destroy(kernel->adcs);
	g_free(kernel);
}

const struct bpvd_source_ops bpvd_kernel_source = {
	.open = open_kernel,
	.close = close_kernel,
	.update = update,
	.remove = remove_watch,
	.tick = tick,
	.finish = finish,
	.add_output = kernel_add_output,
	.check = kernel_check_wiring,
};
