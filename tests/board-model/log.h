/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* The model's clock and its log. Each line is the time in nanoseconds, an event and its fields. */
#ifndef MODEL_LOG_H
#define MODEL_LOG_H

#include <stdbool.h>
#include <stdint.h>

#include <glib.h>

#define NS_PER_S 1e9

/* The host's monotonic clock, from the model's start. This is the true time. */
int64_t now_ns(void);

bool log_open(const char *path, GError **error);
void log_event(int64_t time_ns, const char *format, ...) G_GNUC_PRINTF(2, 3);

/* Reports something that a real board might not forgive. The model then fails when it ends. */
void log_violation(const char *format, ...) G_GNUC_PRINTF(1, 2);
unsigned int log_violations(void);

#endif
