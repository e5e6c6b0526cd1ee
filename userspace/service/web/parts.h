/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* Pieces of the status pages. */
#ifndef BPV_WEB_PARTS_H
#define BPV_WEB_PARTS_H

#include "web/event.h"
#include "web/view.h"

/* A page with the status pages' style. With @live, the browser reloads it from time to time. */
GString *bpv_web_page(const char *title, bool live);

/*
 * Appends a link to @path. The arguments are each parameter's key and value; one with a NULL
 * value is left out. Links are relative, so that a reverse proxy can put the pages anywhere.
 */
void bpv_web_link(GString *page, const char *text, const char *path, ...) G_GNUC_NULL_TERMINATED;

/* The link to the device that @row, an event or a status, is about. */
void bpv_web_device_link(GString *page, const json_t *row);

/* A table of events, newest first. With @names_device it has a column for the device. */
void bpv_web_events(GString *page, const struct bpv_view *view, const json_t *events,
		    bool names_device);

#endif
