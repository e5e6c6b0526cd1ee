// SPDX-License-Identifier: GPL-2.0 OR MIT
#include "mock.h"

#include <inttypes.h>

#include "system.h"

#define CONTROLS "/sys/kernel/debug/bpv-mock"
#define DRIVER "/sys/bus/platform/drivers/bpv-mock-adc"

void mock_adc_add(const char *name, const char *options)
{
	load_module("bpv-mock");
	attribute_write(CONTROLS, "add", "%s %s", name, options);
}

void mock_adc_remove(const char *name)
{
	attribute_write(CONTROLS, "remove", "%s", name);
}

void mock_adc_remove_all(void)
{
	g_autoptr(GDir) mocks = g_dir_open(CONTROLS, 0, NULL);
	const char *name;

	/* Entries that are no ADC are refused. */
	while (mocks && (name = g_dir_read_name(mocks)))
		attribute_try_write(CONTROLS, "remove", name, strlen(name));
}

void mock_adc_bind(const char *name, bool bound)
{
	attribute_write(DRIVER, bound ? "bind" : "unbind", "%s", name);
}

void mock_set(const char *name, const char *control, int64_t value)
{
	g_autofree char *path = g_build_filename(name, control, NULL);

	attribute_write(CONTROLS, path, "%" PRId64, value);
}

int64_t mock_get(const char *name, const char *control)
{
	g_autofree char *path = g_build_filename(name, control, NULL);
	g_autofree char *text = attribute_read(CONTROLS, path);

	return g_ascii_strtoll(text, NULL, 10);
}

static uint64_t end_of_tape(const char *name, unsigned int input)
{
	g_autofree char *control = g_strdup_printf("end%u", input);

	return mock_get(name, control);
}

static void append(const char *name, const char *how, unsigned int input, const int32_t *samples,
		   size_t count)
{
	g_autofree char *path = g_strdup_printf("%s/%s%u", name, how, input);
	int ret = attribute_try_write(CONTROLS, path, samples, count * sizeof(*samples));

	if (ret)
		give_up("%s: %s", path, g_strerror(-ret));
}

uint64_t mock_play(const char *name, unsigned int input, const int32_t *samples, size_t count)
{
	append(name, "play", input, samples, count);
	return end_of_tape(name, input) - count;
}

uint64_t mock_play_level(const char *name, unsigned int input, int32_t level, size_t count)
{
	g_autofree int32_t *samples = g_new(int32_t, count);

	for (size_t i = 0; i < count; i++)
		samples[i] = level;
	return mock_play(name, input, samples, count);
}

void mock_loop(const char *name, unsigned int input, const int32_t *samples, size_t count)
{
	append(name, "loop", input, samples, count);
}

void mock_wait_until(const char *name, uint64_t position)
{
	int64_t ticks;

	while ((ticks = (int64_t)position - mock_get(name, "position")) > 0)
		g_usleep(ticks * G_USEC_PER_SEC / mock_get(name, "rate_hz"));
}

void mock_wait_played(const char *name, unsigned int input)
{
	mock_wait_until(name, end_of_tape(name, input));
}
