/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* Figures for a page: panels with axes, one above the other. Drawing takes the data's own coordinates. */
#ifndef BPV_REPORT_PLOT_H
#define BPV_REPORT_PLOT_H

#include <math.h>

#include "core/boot.h"

#define BPV_INK "#1c2430"
#define BPV_BLUE "#2a6fcf"
#define BPV_ORANGE "#d96a00"
#define BPV_RED "#cf2e2e"
#define BPV_GREY "#6b7685"

struct bpv_plot;

struct bpv_range {
	double low, high;
};

#define BPV_NO_RANGE ((struct bpv_range){ INFINITY, -INFINITY })

/* Evenly spaced values, each of which covers @step on the x axis. NaN is a gap. */
struct bpv_plot_series {
	const float *values;
	size_t count;
	double start, step;
};

struct bpv_axis {
	const char *name;
	const char *unit; /* gets an SI prefix that suits the range; NULL for a pure number */
	struct bpv_range range;
	bool counts; /* ticks only at whole numbers */
};

/* Widens @range to hold the finite ones of @values. */
void bpv_range_include(struct bpv_range *range, const float *values, size_t count);

/* "Current", "Voltage", "Power" or "Level". */
const char *bpv_quantity_name(enum bpv_unit unit);

/* One of a few colours that tell modes apart. */
const char *bpv_plot_colour(size_t index);

/* Those of the values whose middles are in @range. */
struct bpv_plot_series bpv_plot_within(struct bpv_plot_series series, struct bpv_range range);

/* bpv_plot_finish() appends the plot to @page, and frees it. */
struct bpv_plot *bpv_plot_new(void);
void bpv_plot_finish(struct bpv_plot *plot, GString *page);

/* Starts a panel of @height pixels, with room above it for @label_rows of labelled spans. */
void bpv_plot_panel(struct bpv_plot *plot, const char *title, int height, int label_rows,
		    struct bpv_axis x, struct bpv_axis y);

/* Adds to the panel's legend. */
void bpv_plot_key(struct bpv_plot *plot, const char *colour, double opacity, const char *name);

/* Explains the panel, below it. */
void bpv_plot_note(struct bpv_plot *plot, const char *text);

/* Thinning keeps each pixel's lowest and highest value, so spikes survive. Gaps break the line. */
void bpv_plot_line(struct bpv_plot *plot, struct bpv_plot_series series, const char *colour,
		   double opacity);

/* Fills between @low and the values @high, which have the same spacing. */
void bpv_plot_band(struct bpv_plot *plot, struct bpv_plot_series low, const float *high,
		   const char *colour);

/* Shades the full height, wide enough to see. A @label and its @number take a row, if one is left. */
void bpv_plot_span(struct bpv_plot *plot, double from, double to, const char *colour, size_t number,
		   const char *label);

/* A dashed level across the panel, with an optional @label. */
void bpv_plot_rule(struct bpv_plot *plot, double y, const char *colour, const char *label);

/* @tip shows under the pointer. */
void bpv_plot_dot(struct bpv_plot *plot, double x, double y, const char *colour, const char *tip);

#endif
