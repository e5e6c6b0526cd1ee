/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* What the pages in this folder share. */
#ifndef BPV_REPORT_PARTS_H
#define BPV_REPORT_PARTS_H

#include "report/plot.h"
#include "report/report.h"

/* Heights of panels, in pixels. */
#define BPV_MAIN_PANEL 260
#define BPV_SIDE_PANEL 140

/* A mean with the limits around it. Release it with bpv_envelope_clear(). */
struct bpv_envelope {
	size_t count;
	double step_s;
	float *mean, *low, *high;
};

void bpv_envelope_init(struct bpv_envelope *envelope, size_t count, double step_s);
void bpv_envelope_clear(struct bpv_envelope *envelope);

typedef struct bpv_envelope bpv_envelope;
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(bpv_envelope, bpv_envelope_clear)

/* Starts @envelope as a mode's mean and band, times @gain and plus @offset. */
void bpv_envelope_of_mode(struct bpv_envelope *envelope, const struct bpv_model *model, int mode,
			  double gain, double offset);

void bpv_range_include_envelope(struct bpv_range *range, const struct bpv_envelope *envelope);
void bpv_plot_envelope(struct bpv_plot *plot, const struct bpv_envelope *envelope,
		       const char *colour);

static inline struct bpv_axis bpv_time_axis(double from_s, double to_s)
{
	return (struct bpv_axis){ "Time after the edge", "s", { from_s, to_s }, false };
}

/* Red if it is evidence of an anomaly, and grey if it is only a remark. */
static inline const char *bpv_finding_colour(const struct bpv_verdict *verdict,
					     const struct bpv_finding *finding)
{
	return verdict->result == BPV_ANOMALOUS && finding->score ? BPV_RED : BPV_GREY;
}

/* Shades each, and names as many as the panel has rows for. @verdict may be NULL. */
void bpv_plot_findings(struct bpv_plot *plot, const struct bpv_verdict *verdict);

static inline int bpv_label_rows(const struct bpv_verdict *verdict)
{
	return verdict ? MIN(verdict->finding_count, 4) : 0;
}

/* Appends a cell, which is empty for NaN. */
void bpv_page_score(GString *page, double score);

/* Appends a table of them, if there are any. */
void bpv_page_findings(GString *page, const struct bpv_verdict *verdict);

/* Appends one item of a <dl class="facts">. */
void bpv_page_fact(GString *page, const char *name, const char *format, ...) G_GNUC_PRINTF(3, 4);

#endif
