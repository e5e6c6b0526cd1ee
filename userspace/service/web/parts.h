/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* Pieces of the status pages. */
#ifndef BPV_WEB_PARTS_H
#define BPV_WEB_PARTS_H

#include "web/event.h"
#include "web/view.h"

#define BPV_WEB_POLICY \
	BPV_PAGE_POLICY "; script-src 'self'; connect-src 'self'; form-action 'self'; img-src data:"

extern const char bpv_refresh_script[];

/*
 * A page with the status pages' style. Its tab shows the @trouble, which may be NULL. With @live,
 * the browser renews its elements that have the attribute data-live.
 */
GString *bpv_web_page(const char *title, const char *trouble, bool live);

/* Appends the present time, or why the page is not current. */
void bpv_web_freshness(GString *page, const struct bpv_view *view);

/*
 * Appends a link to @path. The arguments are each parameter's key and value; one with a NULL
 * value is left out. Links are relative, so that a reverse proxy can put the pages anywhere.
 */
void bpv_web_link(GString *page, const char *text, const char *path, ...) G_GNUC_NULL_TERMINATED;

/* Only the URL. The caller frees it. */
char *bpv_web_url(const char *path, ...) G_GNUC_NULL_TERMINATED;

/* Nothing if @boot is NULL. */
void bpv_web_boot_link(GString *page, const char *gateway, const char *boot, const json_t *time);

/* A new object with the boot that gave a device its state: its boot, boot_time and reason. Or NULL. */
json_t *bpv_web_deciding_boot(struct bpv_store *store, const json_t *status);

/* Links to what @row is about: at a hub its gateway, and then its device. */
void bpv_web_subject(GString *page, const struct bpv_view *view, const json_t *row);

/* The link to the device that @row, an event or a status, is about. */
void bpv_web_device_link(GString *page, const json_t *row);

/*
 * A table of events, newest first. With @names_device it has a column for the device.
 * One with a "review", or that has "ended", does not read as current.
 */
void bpv_web_events(GString *page, const struct bpv_view *view, const json_t *events,
		    bool names_device);

#endif
