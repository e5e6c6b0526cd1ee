/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* What to do about a boot, with the commands filled in. */
#ifndef BPV_WEB_ADVICE_H
#define BPV_WEB_ADVICE_H

#include "core/json.h"

/* @event is a boot's, with its "review". There is none for a good boot, or one that was accepted. */
bool bpv_has_advice(const json_t *event);

/* Appends a section with the id "next", if there is advice. */
void bpv_page_advice(GString *page, const json_t *event);

#endif
