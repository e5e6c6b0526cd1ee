/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/*
 * Fills in a template, which is JSON with {{fields}} in its strings. It is parsed before any value
 * goes in, so no value can change its structure. bpv-outputs.conf(5) has the language.
 */
#ifndef BPV_OUTPUT_TEMPLATE_H
#define BPV_OUTPUT_TEMPLATE_H

#include "core/json.h"

/* Appends @value to @text. */
typedef void bpv_escape_fn(GString *text, const char *value);

/* Checks every branch. A field's first part must be in @names; each one met is set in @used. */
bool bpv_template_check(const json_t *template, const char *const *names, json_t *used,
			GError **error);

/* Both give something new, or NULL if the template leaves it out. @template has been checked. */
json_t *bpv_template_json(const json_t *template, const json_t *fields);
char *bpv_template_text(const json_t *template, const json_t *fields, bpv_escape_fn *escape);

#endif
