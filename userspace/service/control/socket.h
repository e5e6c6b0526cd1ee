/* SPDX-License-Identifier: GPL-2.0 OR MIT */
#ifndef BPV_CONTROL_SOCKET_H
#define BPV_CONTROL_SOCKET_H

#include <stdbool.h>
#include <sys/un.h>

#include <glib.h>

bool bpv_socket_address(const char *path, struct sockaddr_un *address, GError **error);

/* A new descriptor, or -1. */
int bpv_socket_connect(const char *path, GError **error);

#endif
