// SPDX-License-Identifier: GPL-2.0 OR MIT
#include "log.h"

#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <time.h>

#include "core/error.h"

static FILE *log_file;
static unsigned int violations;

int64_t now_ns(void)
{
	static time_t origin_s;
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	if (!origin_s)
		origin_s = now.tv_sec;
	return (now.tv_sec - origin_s) * (int64_t)NS_PER_S + now.tv_nsec;
}

bool log_open(const char *path, GError **error)
{
	log_file = fopen(path, "we");
	if (!log_file)
		return bpv_fail(error, "%s: %s", path, g_strerror(errno));
	setlinebuf(log_file);
	return true;
}

void log_event(int64_t time_ns, const char *format, ...)
{
	g_autofree char *text = NULL;
	va_list arguments;

	va_start(arguments, format);
	text = g_strdup_vprintf(format, arguments);
	va_end(arguments);
	fprintf(log_file, "%" PRId64 " %s\n", time_ns, text);
}

void log_violation(const char *format, ...)
{
	g_autofree char *text = NULL;
	va_list arguments;

	va_start(arguments, format);
	text = g_strdup_vprintf(format, arguments);
	va_end(arguments);
	log_event(now_ns(), "violation %s", text);
	g_printerr("bpv-board-model: %s\n", text);
	violations++;
}

unsigned int log_violations(void)
{
	return violations;
}
