// SPDX-License-Identifier: GPL-2.0 OR MIT
#include "../boots.h"
#include "kernel.h"

static bool take(struct kernel *kernel, struct watch *watch, uint64_t id)
{
	bool begun = watch->open && watch->open->info.id == id;
	g_autoptr(bpv_window) window = begun ? g_steal_pointer(&watch->open) : bpv_window_new(id);
	g_autoptr(bpv_boot) boot = NULL;

	if (!bpv_netlink_read_window(kernel->netlink, window, NULL))
		return false;
	boot = bpv_window_to_boot(window);
	/* Only what is on disk is acknowledged. */
	return bpvd_take_boot(watch->device, boot->name, boot) &&
	       bpv_netlink_ack_window(kernel->netlink, id, NULL);
}

bool kernel_collect(struct kernel *kernel, struct watch *watch, const GArray *windows)
{
	uint64_t open_id = 0;

	for (size_t i = 0; i < windows->len; i++) {
		const struct bpv_window_info *info =
			&g_array_index(windows, struct bpv_window_info, i);

		if (!g_str_equal(info->name, watch->device->name))
			continue;
		kernel_note_edge(watch, info->edge_ns);
		if (info->end == BPV_END_OPEN)
			open_id = info->id;
		else if (!take(kernel, watch, info->id))
			return false;
	}
	if (watch->open && watch->open->info.id != open_id)
		g_clear_pointer(&watch->open, bpv_window_free);
	if (open_id && !watch->open) {
		watch->open = bpv_window_new(open_id);
		watch->previewed_s = 0;
	}
	/* The window of an early alarm went with the kernel that held it. */
	if (!open_id && watch->device->record.alarm && !bpvd_is_busy(watch->device)) {
		bpvd_close_alarm(watch->device);
		return bpvd_commit(watch->device, NULL);
	}
	return true;
}

void kernel_preview(struct kernel *kernel, struct watch *watch)
{
	double interval_s = bpvd_preview_interval_s(watch->device), seen_s;
	const struct bpv_window_info *info;
	g_autoptr(bpv_boot) boot = NULL;

	if (!watch->open || !interval_s || watch->device->record.alarm ||
	    !bpv_netlink_read_window(kernel->netlink, watch->open, NULL))
		return;
	info = &watch->open->info;
	seen_s = ((double)info->count - info->edge) * info->interval_ns / NS_PER_S;
	if (info->end != BPV_END_OPEN || seen_s < watch->previewed_s + interval_s)
		return;
	watch->previewed_s = seen_s;
	boot = bpv_window_to_boot(watch->open);
	bpvd_preview_boot(watch->device, boot->name, boot);
}
