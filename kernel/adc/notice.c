// SPDX-License-Identifier: GPL-2.0
#include <asm/barrier.h>

#include "notice.h"

static int (*current_listener)(const char *name, u32 changes);

int bpv_notice_send(const char *name, u32 changes)
{
	/* Pairs with the release in bpv_notice_listen(). */
	int (*listener)(const char *name, u32 changes) = smp_load_acquire(&current_listener);

	return listener ? listener(name, changes) : 0;
}

void bpv_notice_listen(int (*listener)(const char *name, u32 changes))
{
	/* Pairs with the acquire in bpv_notice_send(). */
	smp_store_release(&current_listener, listener);
}
