/* SPDX-License-Identifier: GPL-2.0 OR MIT */
#ifndef BPV_CORE_ERROR_H
#define BPV_CORE_ERROR_H

#include <errno.h>
#include <stdbool.h>

#include <glib.h>

#define BPV_ERROR g_quark_from_static_string("bpv")

/* With which every program exits after an error. */
#define BPV_ERROR_STATUS 2

/* Sets @error to a message for the user, which names the cause. Always false. */
#define bpv_fail(error, ...) (g_set_error((error), BPV_ERROR, 0, __VA_ARGS__), false)

/* The result of a system call that is made again if a signal interrupts it. */
#define BPV_RETRY_EINTR(call)                          \
	({                                             \
		typeof(call) result_;                  \
		do                                     \
			result_ = (call);              \
		while (result_ < 0 && errno == EINTR); \
		result_;                               \
	})

#endif
