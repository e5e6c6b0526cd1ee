/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* The headers and the body that a webhook posts for an event. */
#ifndef BPV_OUTPUT_POST_H
#define BPV_OUTPUT_POST_H

#include "core/json.h"

#define BPV_MAX_TEMPLATE_BYTES (16 << 10)
#define BPV_MAX_REPEAT_S 86400

/* The template for the event as it is. */
#define BPV_PLAIN_TEMPLATE "\"{{event}}\""

struct bpv_post;

/* The text of a template that comes with bpv. The error lists them. */
const char *bpv_shipped_template(const char *name, GError **error);

struct bpv_post *bpv_post_new(const char *template, size_t size, GError **error);
void bpv_post_free(struct bpv_post *post);

typedef struct bpv_post bpv_post;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(bpv_post, bpv_post_free)

/* Adds a header, or replaces the template's. @value may have {{fields}}. */
bool bpv_post_set_header(struct bpv_post *post, const char *name, const json_t *value,
			 GError **error);

/* The least severity that the template is meant for. */
const char *bpv_post_severity(const struct bpv_post *post);
/* How often its receiver wants to hear of an open incident, or 0 for once. */
double bpv_post_repeat_s(const struct bpv_post *post);

bool bpv_post_uses_token(const struct bpv_post *post);

/* Returns the body, or NULL if the template leaves it out, and gives "Name: value" @headers. */
char *bpv_post_fill(const struct bpv_post *post, const json_t *event, const char *token,
		    char ***headers);

#endif
