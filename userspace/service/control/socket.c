// SPDX-License-Identifier: GPL-2.0 OR MIT
#include "control/socket.h"

#include <errno.h>
#include <sys/socket.h>
#include <unistd.h>

#include "core/error.h"

bool bpv_socket_address(const char *path, struct sockaddr_un *address, GError **error)
{
	const size_t size = sizeof(address->sun_path);

	*address = (struct sockaddr_un){ .sun_family = AF_UNIX };
	return g_strlcpy(address->sun_path, path, size) < size ||
	       bpv_fail(error, "%s: a socket's path has at most %zu bytes", path, size - 1);
}

int bpv_socket_connect(const char *path, GError **error)
{
	struct sockaddr_un address;
	int fd;

	if (!bpv_socket_address(path, &address, error))
		return -1;
	fd = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0);
	if (fd >= 0 && !connect(fd, (struct sockaddr *)&address, sizeof(address)))
		return fd;
	g_set_error(error, BPV_ERROR, 0, "%s: %s; %s", path, g_strerror(errno),
		    errno == EACCES ? "only root and the group bpv may use it" :
				      "is bpvd running?");
	if (fd >= 0)
		close(fd);
	return -1;
}
