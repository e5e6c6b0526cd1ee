// SPDX-License-Identifier: GPL-2.0 OR MIT
#include "ramp.h"

#define SETTLE_SAMPLES 100

void ramp_set_up(double length_s)
{
	struct bpv_watch_settings settings = { "adc", "voltage0", .length_s = length_s };

	scene_clear();
	mock_adc_add("adc", "channels=2");
	scene_watch("board", &settings, RAMP_THRESHOLD_V);
	g_usleep(G_USEC_PER_SEC);
}

uint64_t ramp_play(unsigned int input, size_t on, size_t off, size_t boots)
{
	g_autofree int32_t *samples = g_new0(int32_t, (on + off) * boots);

	for (size_t boot = 0; boot < boots; boot++)
		for (size_t i = 0; i < on; i++)
			samples[boot * (on + off) + i] = RAMP_START + i;
	return mock_play("adc", input, samples, (on + off) * boots);
}

void ramp_settle(unsigned int input)
{
	mock_wait_played("adc", input);
	mock_wait_until("adc", mock_get("adc", "position") + SETTLE_SAMPLES);
}

size_t ramp_matches(const struct bpv_window *window)
{
	const int32_t *values = &g_array_index(window->values, int32_t, window->info.edge);
	size_t count = 0;

	while (window->info.edge + count < window->values->len &&
	       values[count] == RAMP_START + (int32_t)count)
		count++;
	return count;
}

uint64_t ramp_open_window(const char *name)
{
	g_autoptr(GArray) windows = NULL;

	scene_await_open_window(name);
	windows = bpv_netlink_list_windows(scene_verifier(), NULL);
	for (size_t i = 0; windows && i < windows->len; i++) {
		const struct bpv_window_info *info =
			&g_array_index(windows, struct bpv_window_info, i);

		if (g_str_equal(info->name, name) && info->end == BPV_END_OPEN)
			return info->id;
	}
	give_up("%s has no open window", name);
}
