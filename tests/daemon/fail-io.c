// SPDX-License-Identifier: GPL-2.0 OR MIT
/*
 * Preloaded, it fails the $FAIL_NTH call of the kind $FAIL_CALL (write or sync), and then makes the
 * file $FAIL_MARK.
 */
#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static bool fails(const char *kind, int error)
{
	const char *call = getenv("FAIL_CALL"), *nth = getenv("FAIL_NTH"),
		   *mark = getenv("FAIL_MARK");
	static long calls;

	if (!call || !nth || !mark || strcmp(kind, call) != 0 || ++calls != strtol(nth, NULL, 10))
		return false;
	close(creat(mark, 0600));
	errno = error;
	return true;
}

ssize_t pwrite64(int fd, const void *data, size_t size, off64_t offset)
{
	typeof(&pwrite64) real = dlsym(RTLD_NEXT, "pwrite64");

	return fails("write", ENOSPC) ? -1 : real(fd, data, size, offset);
}

int fdatasync(int fd)
{
	typeof(&fdatasync) real = dlsym(RTLD_NEXT, "fdatasync");

	return fails("sync", EIO) ? -1 : real(fd);
}
