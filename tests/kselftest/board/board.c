// SPDX-License-Identifier: GPL-2.0 OR MIT
#include "board.h"

#include <stdio.h>
#include <unistd.h>

#include "boardctl/client.h"

#define DRIVER "/sys/bus/pci/drivers/acces_aio"
#define DEVICE "/sys/bus/pci/devices/" BOARD_SLOT

static char *send_or_give_up(const char *line)
{
	g_autoptr(GError) error = NULL;
	char *reply = boardctl_send(line, &error);

	if (!reply)
		give_up("%s", error->message);
	return reply;
}

void model(const char *format, ...)
{
	g_autofree char *line = NULL;
	va_list arguments;

	va_start(arguments, format);
	line = g_strdup_vprintf(format, arguments);
	va_end(arguments);
	g_free(send_or_give_up(line));
}

/* The value of the last " NAME=VALUE" in @text. */
static double last_field(const char *text, const char *name)
{
	g_autofree char *key = g_strdup_printf(" %s=", name);
	const char *field = g_strrstr(text, key);

	if (!field)
		give_up("the model does not tell %s", name);
	return g_ascii_strtod(field + strlen(key), NULL);
}

int64_t model_count(const char *name)
{
	g_autofree char *reply = send_or_give_up("status");
	g_autofree char *fields = g_strconcat(" ", reply, NULL);

	return last_field(fields, name);
}

double model_scan_interval_ns(void)
{
	g_autofree char *log = attribute_read("/out", "board.log");

	return last_field(log, "row_ns") * last_field(log, "scan_rows");
}

static char *board_folder(void)
{
	char *folder = iio_folder(BOARD_NAME);

	if (!folder)
		give_up("there is no IIO device " BOARD_NAME);
	return folder;
}

int64_t board_count(const char *attribute)
{
	g_autofree char *folder = board_folder();
	g_autofree char *text = attribute_read(folder, attribute);

	return g_ascii_strtoll(text, NULL, 10);
}

void board_bind(bool bound)
{
	attribute_write(DRIVER, bound ? "bind" : "unbind", BOARD_SLOT);
}

static bool is_usual_board(void)
{
	g_autofree char *id = attribute_read(DEVICE, "device");

	return model_count("present") && g_str_equal(id, "0xc0e8");
}

/* Puts the usual board in, and has the kernel find it. */
static void reinsert(void)
{
	attribute_write(DEVICE, "remove", "1");
	model("present 1");
	attribute_write("/sys/bus/pci", "rescan", "1");
}

const char *board_set_up(unsigned int rate_hz)
{
	static char *folder;

	load_module("acces-aio");
	model("defaults");
	if (!is_usual_board())
		reinsert();
	if (!access(DEVICE "/driver", F_OK))
		board_bind(false);
	board_bind(true);
	g_free(folder);
	folder = board_folder();
	attribute_write(folder, "sampling_frequency", "%u", rate_hz);
	return folder;
}
