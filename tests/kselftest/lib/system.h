/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* Sets the scene in the guest. Unless it returns an error, a call ends the test if it fails. */
#ifndef BPV_KSELFTEST_SYSTEM_H
#define BPV_KSELFTEST_SYSTEM_H

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

/* Far more than anything needs on an idle host. */
#define PATIENCE_S 60

/* Polls until @condition holds, and is false if it did not within PATIENCE_S. */
#define EVENTUALLY(condition)                                                              \
	({                                                                                 \
		int64_t limit_ = g_get_monotonic_time() + PATIENCE_S * G_TIME_SPAN_SECOND; \
		gboolean met_;                                                             \
		while (!(met_ = !!(condition)) && g_get_monotonic_time() < limit_)         \
			g_usleep(10 * G_TIME_SPAN_MILLISECOND);                            \
		met_;                                                                      \
	})

G_GNUC_NORETURN void give_up(const char *format, ...) G_GNUC_PRINTF(1, 2);
void shell(const char *format, ...) G_GNUC_PRINTF(1, 2);
bool module_is_loaded(const char *name);
void load_module(const char *name);
/* Does nothing if it is not loaded. */
void unload_module(const char *name);

/* One write() to the file @name in @folder. Returns 0 or a negative errno. */
int attribute_try_write(const char *folder, const char *name, const void *data, size_t bytes);
void attribute_write(const char *folder, const char *name, const char *format, ...)
	G_GNUC_PRINTF(3, 4);
/* Without the final newline. The caller frees it. */
char *attribute_read(const char *folder, const char *name);

/* The sysfs folder of the IIO device of this name, or NULL. The caller frees it. */
char *iio_folder(const char *name);

#endif
