// SPDX-License-Identifier: GPL-2.0 OR MIT
#include "system.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#define IIO_DEVICES "/sys/bus/iio/devices"

#define FORMATTED(format)                                      \
	({                                                     \
		va_list args_;                                 \
		va_start(args_, format);                       \
		char *text_ = g_strdup_vprintf(format, args_); \
		va_end(args_);                                 \
		text_;                                         \
	})

void give_up(const char *format, ...)
{
	fprintf(stderr, "# %s\n", FORMATTED(format));
	abort();
}

void shell(const char *format, ...)
{
	g_autofree char *command = FORMATTED(format);
	char *argv[] = { "/bin/sh", "-c", command, NULL };
	g_autoptr(GError) error = NULL;
	int status;

	if (!g_spawn_sync(NULL, argv, NULL, G_SPAWN_LEAVE_DESCRIPTORS_OPEN, NULL, NULL, NULL, NULL,
			  &status, &error) ||
	    !g_spawn_check_wait_status(status, &error))
		give_up("%s: %s", command, error->message);
}

bool module_is_loaded(const char *name)
{
	g_autofree char *path = g_strdelimit(g_strconcat("/sys/module/", name, NULL), "-", '_');

	return !access(path, F_OK);
}

void load_module(const char *name)
{
	if (!module_is_loaded(name))
		shell("modprobe %s", name);
}

void unload_module(const char *name)
{
	if (module_is_loaded(name))
		shell("rmmod %s", name);
}

int attribute_try_write(const char *folder, const char *name, const void *data, size_t bytes)
{
	g_autofree char *path = g_build_filename(folder, name, NULL);
	int fd = open(path, O_WRONLY | O_CLOEXEC), ret;

	if (fd < 0)
		return -errno;
	ret = write(fd, data, bytes) < 0 ? -errno : 0;
	close(fd);
	return ret;
}

void attribute_write(const char *folder, const char *name, const char *format, ...)
{
	g_autofree char *text = FORMATTED(format);
	int ret = attribute_try_write(folder, name, text, strlen(text));

	if (ret)
		give_up("writing \"%s\" to %s/%s: %s", text, folder, name, g_strerror(-ret));
}

char *attribute_read(const char *folder, const char *name)
{
	g_autofree char *path = g_build_filename(folder, name, NULL);
	g_autoptr(GError) error = NULL;
	char *text;

	if (!g_file_get_contents(path, &text, NULL, &error))
		give_up("%s", error->message);
	return g_strchomp(text);
}

char *iio_folder(const char *name)
{
	g_autoptr(GDir) devices = g_dir_open(IIO_DEVICES, 0, NULL);
	const char *entry;

	while (devices && (entry = g_dir_read_name(devices))) {
		g_autofree char *folder = g_build_filename(IIO_DEVICES, entry, NULL);
		g_autofree char *found = NULL;

		if (!g_str_has_prefix(entry, "iio:device"))
			continue;
		found = attribute_read(folder, "name");
		if (g_str_equal(found, name))
			return g_steal_pointer(&folder);
	}
	return NULL;
}
