/* SPDX-License-Identifier: GPL-2.0 */
#ifndef BPV_COMPAT_CLEANUP_H
#define BPV_COMPAT_CLEANUP_H

#include <linux/mutex.h>

#ifdef HAVE_scoped_guard
#include <linux/cleanup.h>
#else
/* Only mutexes can be guarded. */
static inline struct mutex *compat_lock_mutex(struct mutex *lock)
{
	mutex_lock(lock);
	return lock;
}

static inline void compat_unlock_mutex(struct mutex **lock)
{
	mutex_unlock(*lock);
}

#define compat_guard(type, name) \
	struct type *name __maybe_unused __attribute__((__cleanup__(compat_unlock_##type))) = \
		compat_lock_##type

#define guard(type) compat_guard(type, __UNIQUE_ID(held))
#define scoped_guard(type, lock) \
	for (compat_guard(type, held)(lock), *left = NULL; !left; left = held)
#endif

#endif
