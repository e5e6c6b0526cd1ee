// SPDX-License-Identifier: GPL-2.0 OR MIT
#include "scene.h"

static void require(bool done, GError **error)
{
	if (!done)
		give_up("%s", (*error)->message);
}

static void delete_watches(void)
{
	GError *error = NULL;
	g_autoptr(bpv_netlink) netlink = bpv_netlink_open(&error);
	g_autoptr(GArray) watches = netlink ? bpv_netlink_list_watches(netlink, &error) : NULL;

	require(watches, &error);
	for (size_t i = 0; i < watches->len; i++) {
		const char *name = g_array_index(watches, struct bpv_watch_status, i).name;

		/* The last test's verifier holds its claim until it has finished dying. */
		if (!EVENTUALLY(bpv_netlink_delete_watch(netlink, name, true, NULL)))
			require(bpv_netlink_delete_watch(netlink, name, true, &error), &error);
	}
}

/* Loading a module takes longer than most tests, so only the chips start afresh that way. */
void scene_clear(void)
{
	static const char *const chip_drivers[] = {
		"ina2xx-adc", "bpv-ina2xx", "ina2xx", "bpv-mock-hwmon", "ti-ads1015", "mcp320x",
	};

	if (module_is_loaded("bpv"))
		delete_watches();
	for (size_t i = 0; i < G_N_ELEMENTS(chip_drivers); i++) {
		if (module_is_loaded(chip_drivers[i])) {
			unload_module("bpv-mock");
			unload_module(chip_drivers[i]);
		}
	}
	mock_adc_remove_all();
}

struct bpv_netlink *scene_verifier(void)
{
	static struct bpv_netlink *netlink;
	GError *error = NULL;

	if (!netlink) {
		load_module("bpv");
		netlink = bpv_netlink_open(&error);
		require(netlink && bpv_netlink_claim(netlink, &error), &error);
	}
	return netlink;
}

struct bpv_watch_status scene_status(const char *name)
{
	struct bpv_watch_status status;
	GError *error = NULL;

	require(bpv_netlink_get_watch(scene_verifier(), name, &status, &error), &error);
	return status;
}

void scene_add_watch(const char *name, const struct bpv_watch_settings *settings, double threshold)
{
	struct bpv_extraction extraction = { .threshold = threshold, .rearm = threshold };
	struct bpv_watch_status status;
	GError *error = NULL;

	require(bpv_netlink_set_watch(scene_verifier(), name, settings, &status, &error), &error);
	extraction.rearm -= fabs(status.calibration.step);
	require(bpv_netlink_set_extraction(scene_verifier(), name, &extraction, &error), &error);
}

void scene_await_off(const char *name)
{
	if (!EVENTUALLY(scene_status(name).power == BPV_POWER_OFF &&
			scene_status(name).watching_since_ns))
		give_up("%s was never seen to be off: %s", name,
			bpv_watch_state_text(scene_status(name).state));
}

void scene_watch(const char *name, const struct bpv_watch_settings *settings, double threshold)
{
	scene_add_watch(name, settings, threshold);
	scene_await_off(name);
}

void scene_await_open_window(const char *name)
{
	if (!EVENTUALLY(scene_status(name).counters.open))
		give_up("%s opened no window", name);
}

static bool find_ended_window(const char *name, uint64_t *id)
{
	GError *error = NULL;
	g_autoptr(GArray) windows = bpv_netlink_list_windows(scene_verifier(), &error);

	require(windows, &error);
	for (size_t i = 0; i < windows->len; i++) {
		const struct bpv_window_info *info =
			&g_array_index(windows, struct bpv_window_info, i);

		if (g_str_equal(info->name, name)) {
			*id = info->id;
			return info->end != BPV_END_OPEN;
		}
	}
	return false;
}

struct bpv_window *scene_take_window(const char *name)
{
	struct bpv_window *window;
	GError *error = NULL;
	uint64_t id = 0;

	if (!EVENTUALLY(find_ended_window(name, &id)))
		give_up("%s ended no window: %s", name,
			bpv_watch_state_text(scene_status(name).state));
	window = bpv_window_new(id);
	require(bpv_netlink_read_window(scene_verifier(), window, &error), &error);
	require(bpv_netlink_ack_window(scene_verifier(), id, &error), &error);
	return window;
}

struct bpv_boot *scene_take_boot(const char *name)
{
	g_autoptr(bpv_window) window = scene_take_window(name);

	return bpv_window_to_boot(window);
}

double scene_level_at(const struct bpv_boot *boot, double seconds)
{
	size_t index = boot->edge + lround(seconds * boot->rate_hz);

	return index < boot->count ? boot->samples[index] : NAN;
}

size_t scene_count_missing(const struct bpv_boot *boot)
{
	size_t missing = 0;

	for (size_t i = 0; i < boot->count; i++)
		missing += !!isnan(boot->samples[i]);
	return missing;
}
