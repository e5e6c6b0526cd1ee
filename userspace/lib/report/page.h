/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* Self-contained HTML pages: no script, and nothing to fetch. */
#ifndef BPV_REPORT_PAGE_H
#define BPV_REPORT_PAGE_H

#include <glib.h>

/* How every page begins, and what tells it from other programs' pages. */
#define BPV_PAGE_DOCTYPE "<!DOCTYPE html>"
#define BPV_PAGE_GENERATOR "<meta name=\"generator\" content=\"bpv\">"

#define BPV_PAGE_POLICY "default-src 'none'; style-src 'unsafe-inline'"

/*
 * A page up to its heading. bpv_page_finish() turns it into a string, which the caller frees. Its
 * classes are nominal, anomalous, inconclusive and plain for a badge; number, time and text for a cell;
 * quiet; and facts. On a phone a table has no <thead>, and a cell shows its title instead.
 */
GString *bpv_page_new(const char *title);
char *bpv_page_finish(GString *page);

/* The same with its head still open, under that Content-Security-Policy. */
GString *bpv_page_open(const char *title, const char *policy);

/* Appends the markup in @format. Its arguments stay text, in an element or a quoted attribute. */
void bpv_markup(GString *page, const char *format, ...) G_GNUC_PRINTF(2, 3);

#endif
