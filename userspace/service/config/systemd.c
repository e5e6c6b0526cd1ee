// SPDX-License-Identifier: GPL-2.0 OR MIT
#include "config/systemd.h"

#include <glib.h>
#include <systemd/sd-daemon.h>

void bpv_systemd_notify(const char *state)
{
	sd_notify(0, state);
}

double bpv_systemd_watchdog_s(void)
{
	uint64_t limit_us;

	return sd_watchdog_enabled(0, &limit_us) > 0 ? (double)limit_us / G_USEC_PER_SEC : 0;
}
