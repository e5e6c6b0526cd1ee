/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* What the commands that talk to bpvd or a hub share. */
#ifndef BPV_DEVICE_REMOTE_H
#define BPV_DEVICE_REMOTE_H

#include "../cli.h"
#include "event/event.h"

struct bpv_remote {
	char *socket, *gateway;
	gboolean json;
	/* For a command that can be a signed order: */
	char *key, *type, *expires;
	gboolean yes;
	const char *device;
};

/* For a struct bpv_usage. A command that only reads also serves a hub. */
#define BPV_REMOTE_OPTIONS(remote) .json = &(remote).json, .socket = &(remote).socket
#define BPV_HUB_OPTIONS(remote) BPV_REMOTE_OPTIONS(remote), .gateway = &(remote).gateway

static inline void bpv_remote_clear(struct bpv_remote *remote)
{
	g_free(remote->socket);
	g_free(remote->gateway);
	g_free(remote->key);
	g_free(remote->type);
	g_free(remote->expires);
}

typedef struct bpv_remote bpv_remote;
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(bpv_remote, bpv_remote_clear)

/* Takes over @request. Returns a new array of rows, or complains and returns NULL. */
json_t *bpv_remote_ask(const struct bpv_remote *remote, json_t *request);

/* The same, for a reply of one row. */
json_t *bpv_remote_ask_one(const struct bpv_remote *remote, json_t *request);

/* Asks for a change, and prints the events that it led to. Returns the exit status. */
int bpv_remote_change(const struct bpv_remote *remote, json_t *request);

/* The same, with the operands "DEVICE BOOT...". @boots may be NULL. */
int bpv_remote_change_boots(const struct bpv_remote *remote, json_t *request, const char *device,
			    char **boots);
/* Prints the event's JSON or its message. */
void bpv_remote_print(const struct bpv_remote *remote, const json_t *event);

/* The ISO time at @key, to the second and in the local zone; or "-". The caller frees it. */
char *bpv_local_time(const json_t *object, const char *key);

/* These read an argument, if it is not NULL. They complain of a bad one. */
bool bpv_take_seconds(const char *option, const char *text, double *seconds);
bool bpv_take_number(const char *text, int64_t *number);

#endif
