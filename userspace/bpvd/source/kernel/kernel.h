/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* The source that is bpv.ko. Its files share these. */
#ifndef BPVD_SOURCE_KERNEL_KERNEL_H
#define BPVD_SOURCE_KERNEL_KERNEL_H

#include "input/netlink/watch.h"
#include "input/netlink/window.h"
#include "source/levels.h"
#include "source/sources.h"

#define NS_PER_S INT64_C(1000000000)

struct kernel {
	struct bpvd_source source;
	struct bpv_listener *listener;
	struct bpv_netlink *netlink; /* NULL while the module cannot be used */
	struct bpv_outbox *outbox;
	struct event *notices, *poll;
	GPtrArray *watches;
	GHashTable *adcs; /* by "iio:deviceN": the settings that each must keep */

	bool changed; /* the kernel has news, or a device has */
	bool told_blind;
	bool swept; /* of the watches that no device has */
	bool settled; /* the devices that left while bpvd was stopped have been told of */
	int64_t probed_ns; /* by then the device tree's sensors are all listed */
	int64_t review_due_ns, check_due_ns;
};

/* A device's place in the kernel. */
struct watch {
	struct bpvd_device *device;
	struct bpv_watch_status status; /* as of the last review, if @exists */
	bool exists;

	/* attach.c */
	char *problem; /* why it could not be attached */
	int64_t retry_ns;
	unsigned int failures;
	bool stale; /* the kernel has not been given the device's extraction */

	/* windows.c */
	struct bpv_window *open;
	struct bpv_break before; /* the open window's edge, read while the ring still holds it */
	double previewed_s;
	bool undecided; /* a window has ended that may be a false start */
	int64_t last_edge_ns; /* of the newest window */

	/* levels.c */
	struct bpv_levels levels, samples; /* the latter are fine enough to show mains */
	struct bpvd_follower follower;
	struct bpv_matcher *matcher;
	int64_t matcher_start_ns, matcher_next_ns;

	/* pace.c */
	double first_rate_hz; /* what bpv.ko expected when it was attached */
	unsigned int short_checks; /* in a row */

	/* coverage.c */
	int64_t blind_since_ns; /* the start of a blind time that has not been told */
};

static inline bool is_attached(const struct watch *watch)
{
	return watch->exists && !bpv_watch_is_detached(&watch->status);
}

/* False if all configured devices have other sources. The module is then used only if it is there. */
static inline bool kernel_is_needed(const struct kernel *kernel)
{
	const GArray *devices = kernel->source.daemon->settings->devices;

	for (size_t i = 0; i < devices->len; i++)
		if (!g_array_index(devices, struct bpvd_device_settings, i).wiring.source)
			return true;
	return kernel->watches->len || !devices->len;
}

/* attach.c: gives every watch its ADC and its threshold. */
void kernel_attach(struct kernel *kernel, const GArray *sensors);

/* adc.c */
struct iio_channel;
struct iio_context;

/* @sensor is the device tree's, or NULL. */
struct iio_channel *kernel_find_channel(const struct iio_context *context,
					const struct bpvd_wiring *wiring,
					const struct bpv_sensor *sensor, GError **error);
bool kernel_set_up_channel(const struct iio_channel *channel, const struct bpvd_wiring *wiring,
			   GError **error);
bool kernel_check_wiring(const struct bpvd_device_settings *settings, GError **error);

/* The device tree's sensor of that name, or NULL. */
const struct bpv_sensor *kernel_find_sensor(const GArray *sensors, const char *name);

/* adc_reset.c: notices an ADC that has lost its settings, and puts them back. */
GHashTable *kernel_adcs_new(void);
void kernel_check_adcs(struct kernel *kernel);
/* False until it knows each ADC's settings and pace, and while one may have changed. */
bool kernel_adcs_are_steady(const struct kernel *kernel);

/* pace.c: tells, once, of a rate that does not come. */
void kernel_check_pace(const struct kernel *kernel, struct watch *watch);

/* windows.c: takes the windows that have ended. False if one had to be left. */
bool kernel_collect(struct kernel *kernel, struct watch *watch, const GArray *windows,
		    int64_t now_ns);
void kernel_preview(struct kernel *kernel, struct watch *watch);

/* levels.c: reads the level stream, and finds warm reboots in it. */
void kernel_restart_levels(struct watch *watch);
void kernel_follow_levels(struct kernel *kernel);
struct bpv_break kernel_find_break(struct kernel *kernel, const struct watch *watch,
				   int64_t edge_ns);

/* coverage.c: tells what was missed. */
void kernel_account(struct watch *watch);
void kernel_note_edge(struct watch *watch, int64_t edge_ns);
/* Of the newest window, even if an earlier run of bpvd took it; or 0. */
int64_t kernel_known_edge_ns(const struct watch *watch);

/* publish.c */
void kernel_add_output(struct bpvd_source *source, struct bpv_outputs *outputs);

#endif
