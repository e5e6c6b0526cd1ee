/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/*
 * An INI file of [kind] and [kind NAME] sections. Each part of a program takes its own sections
 * through a table, and whatever no one took is a mistake. Errors name the file and the line.
 */
#ifndef BPV_CONFIG_CONFIG_H
#define BPV_CONFIG_CONFIG_H

#include <stdbool.h>
#include <stddef.h>
#include <stdio.h>

#include <glib.h>

struct bpv_config;
struct bpv_section;

enum bpv_setting_type {
	BPV_SETTING_TEXT, /* const char *, which lives as long as the configuration */
	BPV_SETTING_SECRET, /* the same, but never printed */
	BPV_SETTING_FLAG, /* bool: yes or no */
	BPV_SETTING_COUNT, /* unsigned int */
	BPV_SETTING_NUMBER, /* double */
	BPV_SETTING_SECONDS, /* double: 90, 90s, 15min, 2h or 7d */
	BPV_SETTING_BYTES, /* double: 500M or 2G */
};

/*
 * A table ends with an empty key. A key of text that ends in a dot, such as "label.", stands for all
 * that begin so. Its field is a const json_t * with their values by the rest of their keys, if any.
 */
struct bpv_setting {
	const char *key;
	enum bpv_setting_type type;
	size_t offset; /* in the struct that is filled */
	const char *preset; /* the default, as it would be written; NULL leaves the field alone */
	bool required;
	double min, max; /* both 0: any */
};

/* A row for the @member of struct @owner. The rest is any of .preset, .required, .min and .max. */
#define BPV_SETTING(owner, name, kind, member, ...)                                                \
	{                                                                                          \
		.key = name, .type = BPV_SETTING_##kind, .offset = offsetof(struct owner, member), \
		__VA_ARGS__                                                                        \
	}

struct bpv_config *bpv_config_read(const char *path, GError **error);
void bpv_config_free(struct bpv_config *config);

typedef struct bpv_config bpv_config;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(bpv_config, bpv_config_free)

/* The section of that @kind after @previous (NULL for the first), or NULL. */
struct bpv_section *bpv_config_next(struct bpv_config *config, const char *kind,
				    const struct bpv_section *previous);

/* The section [@kind], which is made empty if the file has none. */
struct bpv_section *bpv_config_section(struct bpv_config *config, const char *kind);

/* NULL for a plain [kind]. */
const char *bpv_section_name(const struct bpv_section *section);

/* Fills @values. A key that is not in @settings, which must be static, is an error. */
bool bpv_section_take(struct bpv_section *section, const struct bpv_setting *settings, void *values,
		      GError **error);

/* Fills @values as an empty section would. */
void bpv_settings_preset(const struct bpv_setting *settings, void *values);

/* For the caller's own checks. Names the line of @key, or else the section's. Always false. */
bool bpv_section_fail(const struct bpv_section *section, const char *key, GError **error,
		      const char *format, ...) G_GNUC_PRINTF(4, 5);

/* Fails if a section was not taken. */
bool bpv_config_finish(const struct bpv_config *config, GError **error);

/* Prints what was taken, with the defaults and without the secrets. */
void bpv_config_print(const struct bpv_config *config, FILE *stream);

/* Reads a time as a setting has it. It serves command lines too. */
bool bpv_parse_seconds(const char *text, double *seconds);

/* Whether @name can name a device, gateway, mode or firmware: short text without controls. */
#define BPV_MAX_NAME_BYTES 63
bool bpv_name_check(const char *name, GError **error);

#endif
