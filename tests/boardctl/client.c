// SPDX-License-Identifier: GPL-2.0 OR MIT
#include "boardctl/client.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/file.h>
#include <termios.h>
#include <unistd.h>

#include "core/error.h"

#define SERIAL_LINE "/dev/ttyS1"
#define PATIENCE_DECISECONDS 255

static bool exchange(int fd, const char *line, GString *reply, GError **error)
{
	struct termios mode;
	char text[256];

	if (fd < 0 || flock(fd, LOCK_EX) || tcgetattr(fd, &mode))
		return bpv_fail(error, SERIAL_LINE ": %s", g_strerror(errno));
	cfmakeraw(&mode);
	/* QEMU paces what the guest receives. */
	cfsetspeed(&mode, B115200);
	mode.c_cc[VMIN] = 0;
	mode.c_cc[VTIME] = PATIENCE_DECISECONDS;
	if (tcsetattr(fd, TCSAFLUSH, &mode) || dprintf(fd, "%s\n", line) < 0)
		return bpv_fail(error, SERIAL_LINE ": %s", g_strerror(errno));
	while (!g_str_has_suffix(reply->str, "\n")) {
		ssize_t size = read(fd, text, sizeof(text));

		if (size <= 0)
			return bpv_fail(error, "the board model does not answer");
		g_string_append_len(reply, text, size);
	}
	g_strchomp(reply->str);
	return g_str_has_prefix(reply->str, "ok") || bpv_fail(error, "%s: %s", line, reply->str);
}

char *boardctl_send(const char *line, GError **error)
{
	g_autoptr(GString) reply = g_string_new(NULL);
	int fd = open(SERIAL_LINE, O_RDWR | O_NOCTTY | O_CLOEXEC);
	bool done = exchange(fd, line, reply, error);

	if (fd >= 0)
		close(fd);
	return done ? g_strchug(g_strdup(reply->str + strlen("ok"))) : NULL;
}
