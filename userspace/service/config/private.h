/* SPDX-License-Identifier: GPL-2.0 OR MIT */
#ifndef BPV_CONFIG_PRIVATE_H
#define BPV_CONFIG_PRIVATE_H

#include "config/config.h"
#include "core/json.h"

struct bpv_entry {
	char *key, *value;
	int line;
	bool commented; /* what ends the value looks like a comment */
};

struct bpv_section {
	const struct bpv_config *config;
	char *kind, *name;
	int line; /* 0 if the file does not have it */
	GArray *entries;
	json_t *families; /* an object for each key that ends in a dot */
	const struct bpv_setting *settings; /* once it is taken */
};

struct bpv_config {
	char *path;
	GPtrArray *sections;
};

/* NULL if the section does not set @key. */
const struct bpv_entry *bpv_section_entry(const struct bpv_section *section, const char *key);

#endif
