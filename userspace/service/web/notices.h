/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* The warnings that are about no boot, and which of them have ended. */
#ifndef BPV_WEB_NOTICES_H
#define BPV_WEB_NOTICES_H

#include "web/view.h"

/* A new array of the newest @limit, in which one that no longer holds has "ended". @gateway may be NULL. */
json_t *bpv_web_notices(const struct bpv_view *view, const char *gateway, size_t limit,
			GError **error);

#endif
