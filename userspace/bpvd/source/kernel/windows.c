// SPDX-License-Identifier: GPL-2.0 OR MIT
#include "extract/start.h"
#include "source/kernel/kernel.h"

static double length_s(const struct bpv_window_info *info)
{
	return ((double)info->count - info->edge) * info->interval_ns / NS_PER_S;
}

static struct bpv_boot *to_boot(const struct watch *watch, const struct bpv_window *window)
{
	struct bpv_boot *boot = bpv_window_to_boot(window);

	if (watch->status.has_threshold)
		bpv_skip_bounce(boot, &watch->status.extraction);
	return boot;
}

static bool take(struct kernel *kernel, struct watch *watch, uint64_t id)
{
	bool begun = watch->open && watch->open->info.id == id;
	g_autoptr(bpv_window) window = begun ? g_steal_pointer(&watch->open) : bpv_window_new(id);
	g_autoptr(bpv_boot) boot = NULL;

	if (!bpv_netlink_read_window(kernel->netlink, window, NULL))
		return false;
	boot = to_boot(watch, window);
	boot->before =
		begun ? watch->before : kernel_find_break(kernel, watch, window->info.edge_ns);
	/* Only what is on disk is acknowledged. */
	bpvd_begin(watch->device);
	return bpvd_take_boot(watch->device, boot->name, boot) &&
	       bpv_netlink_ack_window(kernel->netlink, id, NULL);
}

bool kernel_collect(struct kernel *kernel, struct watch *watch, const GArray *windows,
		    int64_t now_ns)
{
	g_autofree struct bpv_power_on *ons = g_new(struct bpv_power_on, windows->len);
	g_autofree uint64_t *ids = g_new(uint64_t, windows->len);
	uint64_t open_id = 0;
	size_t count = 0;

	for (size_t i = 0; i < windows->len; i++) {
		const struct bpv_window_info *info =
			&g_array_index(windows, struct bpv_window_info, i);

		if (!g_str_equal(info->name, watch->device->name))
			continue;
		kernel_note_edge(watch, info->edge_ns);
		if (info->end == BPV_END_OPEN)
			open_id = info->id;
		ids[count] = info->id;
		ons[count++] = (struct bpv_power_on){ info->edge_ns / 1e9, length_s(info),
						      info->end == BPV_END_OPEN,
						      info->end == BPV_END_POWER_LOST };
	}
	/* What may be a false start waits in the kernel, where it outlives bpvd. */
	watch->undecided = false;
	for (size_t i = 0; i < count && !ons[i].open && !watch->undecided; i++) {
		enum bpv_start start = bpv_classify_start(ons + i, count - i, now_ns / 1e9);

		if (start == BPV_START_UNDECIDED)
			watch->undecided = true;
		else if (start == BPV_START_BOOT ?
				 !take(kernel, watch, ids[i]) :
				 !bpv_netlink_ack_window(kernel->netlink, ids[i], NULL))
			return false;
	}
	if (watch->open && watch->open->info.id != open_id)
		g_clear_pointer(&watch->open, bpv_window_free);
	if (open_id && !watch->open) {
		watch->open = bpv_window_new(open_id);
		watch->before = kernel_find_break(kernel, watch, watch->last_edge_ns);
		watch->previewed_s = 0;
		bpvd_tell(watch->device, bpvd_on_start);
	}
	/* The window of an early alarm went with the kernel that held it. */
	return open_id || watch->undecided || bpvd_tell(watch->device, bpvd_on_no_open_boot);
}

void kernel_preview(struct kernel *kernel, struct watch *watch)
{
	double interval_s = bpvd_preview_interval_s(&watch->device->state), seen_s;
	const struct bpv_window_info *info;
	g_autoptr(bpv_boot) boot = NULL;

	if (!watch->open || !interval_s || bpvd_has_early_alarm(&watch->device->state) ||
	    !bpv_netlink_read_window(kernel->netlink, watch->open, NULL))
		return;
	info = &watch->open->info;
	seen_s = length_s(info);
	if (info->end != BPV_END_OPEN || seen_s < watch->previewed_s + interval_s ||
	    bpv_start_may_be_false(seen_s, &watch->status.extraction))
		return;
	watch->previewed_s = seen_s;
	boot = to_boot(watch, watch->open);
	boot->before = watch->before;
	bpvd_tell(watch->device, bpvd_on_open_boot, boot->name, boot);
}
