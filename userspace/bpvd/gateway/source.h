/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* Where boots come from. A source gives what it sees to each device as inputs. */
#ifndef BPVD_GATEWAY_SOURCE_H
#define BPVD_GATEWAY_SOURCE_H

#include "gateway/device.h"

struct bpvd_source_ops {
	/* It never fails: a source that cannot work says so in events, and retries. */
	struct bpvd_source *(*open)(struct bpvd *daemon);
	void (*close)(struct bpvd_source *source);
	/* The device is new, or its settings or models have changed. It only takes note. */
	void (*update)(struct bpvd_source *source, struct bpvd_device *device);
	void (*remove)(struct bpvd_source *source, struct bpvd_device *device);

	/* Called each second. May be NULL. */
	void (*tick)(struct bpvd_source *source);
	/* Brings the devices' positions up to date, as bpvd is stopping. May be NULL. */
	void (*finish)(struct bpvd_source *source);
	/* Adds a destination of its own to outputs that are yet to start. May be NULL. */
	void (*add_output)(struct bpvd_source *source, struct bpv_outputs *outputs);
	/* For --check: whether this machine has what the device's settings name. */
	bool (*check)(const struct bpvd_device_settings *settings, GError **error);
};

/* The first member of each kind of source. */
struct bpvd_source {
	const struct bpvd_source_ops *ops;
	struct bpvd *daemon;
};

#endif
