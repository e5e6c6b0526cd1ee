/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* The configuration file, checked. bpvd.conf(5) explains each setting. */
#ifndef BPVD_GATEWAY_SETTINGS_H
#define BPVD_GATEWAY_SETTINGS_H

#include "config/config.h"
#include "device/settings.h"
#include "fleet/signature.h"

enum bpvd_source_kind {
	BPVD_SOURCE_KERNEL,
	BPVD_SOURCE_LIBIIO,
	BPVD_SOURCE_REPLAY,
	BPVD_SOURCE_KINDS,
};

static inline enum bpvd_source_kind bpvd_source_kind(const struct bpvd_device_settings *device)
{
	if (device->replay)
		return BPVD_SOURCE_REPLAY;
	return device->wiring.source ? BPVD_SOURCE_LIBIIO : BPVD_SOURCE_KERNEL;
}

/* Someone whose signed orders the gateway obeys. */
struct bpvd_operator {
	const char *name, *key_file;
	struct bpv_public_key key;
};

struct bpvd_settings {
	struct bpv_config *config; /* owns the strings */
	const char *name, *store, *socket, *group;
	double store_bytes, heartbeat_s;
	bool device_tree;
	bool replay; /* the devices are recordings */
	GArray *operators; /* of struct bpvd_operator */
	GArray *devices; /* of struct bpvd_device_settings */
	struct bpvd_device_settings defaults; /* for a device that only the device tree names */
};

/* Leaves the outputs' sections for the caller to take. */
struct bpvd_settings *bpvd_settings_read(const char *path, GError **error);
void bpvd_settings_free(struct bpvd_settings *settings);

typedef struct bpvd_settings bpvd_settings;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(bpvd_settings, bpvd_settings_free)

/* NULL if the file has no such device. */
const struct bpvd_device_settings *bpvd_settings_device(const struct bpvd_settings *settings,
							const char *name);

/* A new list of names and values in turn, from "name=value name=value"; NULL if it is not that. */
char **bpvd_split_attributes(const char *attributes);

#endif
