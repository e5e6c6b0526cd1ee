/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* Which recordings a gateway has played, and in which version. */
#ifndef BPV_STORE_REPLAYED_H
#define BPV_STORE_REPLAYED_H

#include "store/store.h"

/* Sets *@version to a new string, which is empty if a store of version 1 noted it; or to NULL. */
bool bpv_store_replayed(struct bpv_store *store, const char *device, const char *file,
			char **version, GError **error);

bool bpv_store_put_replayed(struct bpv_store *store, const char *device, const char *file,
			    const char *version, GError **error);

#endif
