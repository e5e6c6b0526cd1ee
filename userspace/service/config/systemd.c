// SPDX-License-Identifier: GPL-2.0 OR MIT
#include "config/systemd.h"

#include <errno.h>
#include <unistd.h>

#include <glib.h>

#ifndef BPV_WITHOUT_SYSTEMD

#define SD_JOURNAL_SUPPRESS_LOCATION
#include <systemd/sd-daemon.h>
#include <systemd/sd-journal.h>

void bpv_systemd_notify(const char *state)
{
	sd_notify(0, state);
}

double bpv_systemd_watchdog_s(void)
{
	uint64_t limit_us;

	return sd_watchdog_enabled(0, &limit_us) > 0 ? (double)limit_us / G_USEC_PER_SEC : 0;
}

bool bpv_systemd_has_journal(void)
{
	return g_log_writer_is_journald(STDERR_FILENO);
}

int bpv_systemd_log(const struct iovec *fields, int count)
{
	return sd_journal_sendv(fields, count);
}

#else

void bpv_systemd_notify(const char *state)
{
}

double bpv_systemd_watchdog_s(void)
{
	return 0;
}

bool bpv_systemd_has_journal(void)
{
	return false;
}

int bpv_systemd_log(const struct iovec *fields, int count)
{
	return -ENOSYS;
}

#endif
