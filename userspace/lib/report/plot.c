// SPDX-License-Identifier: GPL-2.0 OR MIT
#include "report/plot.h"

#include "report/page.h"

/* In pixels. */
#define WIDTH 960
#define LEFT 68
#define RIGHT (WIDTH - 16)
#define TITLE_HEIGHT 34
#define ROW_HEIGHT 18
#define X_AXIS_HEIGHT 46
#define X_TICK_SPACING 90.0
#define Y_TICK_SPACING 45
/* A generous mean for sans-serif letters of the figure's size. */
#define LETTER_WIDTH 7.2
#define KEY_LETTERS 28

/* The share of the y range that is added above and below the data. */
#define PADDING 0.05
#define BAND_OPACITY 0.25
#define SPAN_OPACITY 0.13
#define GRID "#e9edf1"

struct bpv_plot {
	GString *svg;
	double top, bottom; /* of the current panel's frame */
	double title_y, key_right;
	int free_rows;
	struct bpv_range x, y;
};

void bpv_range_include(struct bpv_range *range, const float *values, size_t count)
{
	for (size_t i = 0; i < count; i++) {
		if (isfinite(values[i])) {
			range->low = MIN(range->low, values[i]);
			range->high = MAX(range->high, values[i]);
		}
	}
}

const char *bpv_quantity_name(enum bpv_unit unit)
{
	static const char *const names[] = {
		[BPV_UNIT_NONE] = "Level",
		[BPV_UNIT_AMPERE] = "Current",
		[BPV_UNIT_VOLT] = "Voltage",
		[BPV_UNIT_WATT] = "Power",
	};

	return names[unit];
}

const char *bpv_plot_colour(size_t index)
{
	static const char *const colours[] = { BPV_BLUE,  BPV_ORANGE, "#17866b",
					       "#8a4fc4", "#8a6d1a",  "#c2408f" };

	return colours[index % G_N_ELEMENTS(colours)];
}

struct bpv_plot *bpv_plot_new(void)
{
	struct bpv_plot *plot = g_new0(struct bpv_plot, 1);

	plot->svg = g_string_new(NULL);
	plot->bottom = -X_AXIS_HEIGHT;
	return plot;
}

char *bpv_plot_finish(struct bpv_plot *plot, const char *description)
{
	double height = plot->bottom + X_AXIS_HEIGHT;
	GString *svg = g_string_new(NULL);

	bpv_markup(svg,
		   "<svg xmlns=\"http://www.w3.org/2000/svg\" width=\"%d\" height=\"%.0f\" "
		   "viewBox=\"0 0 %d %.0f\" role=\"img\" aria-label=\"%s\" "
		   "font-family=\"system-ui,sans-serif\" font-size=\"13\" fill=\"" BPV_INK "\">\n"
		   "<rect width=\"%d\" height=\"%.0f\" fill=\"#fff\"/>\n",
		   WIDTH, height, WIDTH, height, description, WIDTH, height);
	g_string_append_len(svg, plot->svg->str, plot->svg->len);
	g_string_append(svg, "</svg>\n");
	g_string_free(plot->svg, TRUE);
	g_free(plot);
	return g_string_free(svg, FALSE);
}

static double share_of(struct bpv_range range, double value)
{
	return fmin(fmax((value - range.low) / (range.high - range.low), 0), 1);
}

static double pixel_x(const struct bpv_plot *plot, double x)
{
	return LEFT + share_of(plot->x, x) * (RIGHT - LEFT);
}

static double pixel_y(const struct bpv_plot *plot, double y)
{
	return plot->bottom - share_of(plot->y, y) * (plot->bottom - plot->top);
}

static void put_text(struct bpv_plot *plot, double x, double y, const char *anchor,
		     const char *colour, const char *text)
{
	bpv_markup(plot->svg,
		   "<text x=\"%.1f\" y=\"%.1f\" text-anchor=\"%s\" fill=\"%s\">%s</text>\n", x, y,
		   anchor, colour, text);
}

/* Never empty, even for a flat line or no data. */
static struct bpv_range padded(struct bpv_range range, double share)
{
	double size = fmax(fabs(range.low), fabs(range.high)), span = range.high - range.low;

	if (!isfinite(span))
		return (struct bpv_range){ 0, 1 };
	if (span <= size * FLT_EPSILON)
		return (struct bpv_range){ range.low - (size ?: 1), range.high + (size ?: 1) };
	return (struct bpv_range){ range.low - share * span, range.high + share * span };
}

/* 1, 2 or 5 times a power of ten, for about @ticks ticks. */
static double tick_step(const struct bpv_axis *axis, double ticks)
{
	double rough = (axis->range.high - axis->range.low) / ticks;
	double decade = pow(10, floor(log10(rough))), lead = rough / decade;
	double step = decade * (lead < 1.5 ? 1 : lead < 3.5 ? 2 : lead < 7.5 ? 5 : 10);

	return axis->counts ? fmax(step, 1) : step;
}

/* Sets the @factor that turns values into the unit of the returned title. */
static char *axis_title(const struct bpv_axis *axis, double *factor)
{
	static const char *const prefixes[] = { "", "m", "µ", "n" };
	double size = fmax(fabs(axis->range.low), fabs(axis->range.high));
	size_t prefix = 0;

	*factor = 1;
	if (!axis->unit)
		return g_strdup(axis->name);
	if (!*axis->unit)
		return g_strconcat(axis->name, " (no unit)", NULL);
	for (; size * *factor < 0.5 && prefix + 1 < G_N_ELEMENTS(prefixes); prefix++)
		*factor *= 1000;
	return g_strdup_printf("%s (%s%s)", axis->name, prefixes[prefix], axis->unit);
}

static void draw_axis(struct bpv_plot *plot, const struct bpv_axis *axis, bool upright)
{
	double height = plot->bottom - plot->top, factor;
	double step = tick_step(axis, upright ? height / Y_TICK_SPACING : WIDTH / X_TICK_SPACING);
	g_autofree char *title = axis_title(axis, &factor);

	for (int64_t tick = ceil(axis->range.low / step); tick * step <= axis->range.high; tick++) {
		g_autofree char *label = g_strdup_printf("%.8g", tick * step * factor);
		double at = upright ? pixel_y(plot, tick * step) : pixel_x(plot, tick * step);

		bpv_markup(plot->svg, "<path d=\"M%.1f %.1f%c%.1f\" stroke=\"" GRID "\"/>",
			   upright ? LEFT : at, upright ? at : plot->top, upright ? 'H' : 'V',
			   upright ? RIGHT : plot->bottom);
		if (upright)
			put_text(plot, LEFT - 6, at + 4, "end", BPV_GREY, label);
		else
			put_text(plot, at, plot->bottom + 17, "middle", BPV_GREY, label);
	}
	if (upright)
		bpv_markup(plot->svg,
			   "<text transform=\"translate(16 %.1f) rotate(-90)\" "
			   "text-anchor=\"middle\">%s</text>\n",
			   plot->top + height / 2, title);
	else
		put_text(plot, (LEFT + RIGHT) / 2.0, plot->bottom + 36, "middle", BPV_INK, title);
}

void bpv_plot_panel(struct bpv_plot *plot, const char *title, int height, int label_rows,
		    struct bpv_axis x, struct bpv_axis y)
{
	plot->top = plot->bottom + X_AXIS_HEIGHT + TITLE_HEIGHT;
	plot->title_y = plot->top - 10;
	plot->top += label_rows * ROW_HEIGHT;
	plot->bottom = plot->top + height;
	plot->key_right = RIGHT;
	plot->free_rows = label_rows;
	plot->x = x.range = padded(x.range, 0);
	plot->y = y.range = padded(y.range, PADDING);

	bpv_markup(plot->svg, "<text x=\"%d\" y=\"%.1f\" font-weight=\"600\">%s</text>\n", LEFT,
		   plot->title_y, title);
	draw_axis(plot, &x, false);
	draw_axis(plot, &y, true);
	bpv_markup(plot->svg,
		   "<rect x=\"%d\" y=\"%.1f\" width=\"%d\" height=\"%d\" fill=\"none\" "
		   "stroke=\"#b9c1cb\"/>\n",
		   LEFT, plot->top, RIGHT - LEFT, height);
}

void bpv_plot_key(struct bpv_plot *plot, const char *colour, double opacity, const char *name)
{
	g_autofree char *valid = g_utf8_make_valid(name, -1);
	long letters = g_utf8_strlen(valid, -1), dropped = MAX(letters - KEY_LETTERS, 0);
	/* File names differ at their ends. */
	g_autofree char *shown =
		g_strconcat(dropped ? "…" : "", g_utf8_offset_to_pointer(valid, dropped), NULL);
	double x = plot->key_right - (letters - dropped + 1) * LETTER_WIDTH;

	if (x < WIDTH / 3.0)
		return;
	bpv_markup(plot->svg,
		   "<rect x=\"%.1f\" y=\"%.1f\" width=\"14\" height=\"8\" fill=\"%s\" "
		   "opacity=\"%.2f\"/>",
		   x - 19, plot->title_y - 8, colour, opacity);
	put_text(plot, x, plot->title_y, "start", BPV_GREY, shown);
	plot->key_right = x - 26;
}

static size_t values_per_pixel(const struct bpv_plot *plot, const struct bpv_series *series)
{
	return fmax((plot->x.high - plot->x.low) / (RIGHT - LEFT) / series->step, 1);
}

/* Adds to a path, at the middle of the value of that @index. */
static void put_vertex(struct bpv_plot *plot, char command, const struct bpv_series *series,
		       double index, double value)
{
	double x = pixel_x(plot, series->start + (index + 0.5) * series->step);
	char text[32];

	/* Paths are in tenths of a pixel, because whole numbers are short and quick to print. */
	g_snprintf(text, sizeof(text), "%c%ld %ld", command, lround(10 * x),
		   lround(10 * pixel_y(plot, value)));
	g_string_append(plot->svg, text);
}

void bpv_plot_line(struct bpv_plot *plot, struct bpv_series series, const char *colour,
		   double opacity)
{
	size_t group = values_per_pixel(plot, &series);
	const float *values = series.values;
	bool drawing = false;

	bpv_markup(plot->svg,
		   "<path class=\"line\" transform=\"scale(.1)\" fill=\"none\" stroke=\"%s\" "
		   "opacity=\"%.2f\" stroke-width=\"12\" stroke-linejoin=\"round\" "
		   "stroke-linecap=\"round\" d=\"",
		   colour, opacity);
	for (size_t from = 0; from < series.count; from += group) {
		size_t to = MIN(from + group, series.count), low = to, high = to;
		bool broken = false;

		for (size_t i = from; i < to; i++) {
			if (isnan(values[i])) {
				broken = true;
				continue;
			}
			low = low == to || values[i] < values[low] ? i : low;
			high = high == to || values[i] > values[high] ? i : high;
		}
		if (low != to) {
			size_t first = MIN(low, high), last = MAX(low, high);

			put_vertex(plot, drawing ? ' ' : 'M', &series, first, values[first]);
			if (last != first || !drawing)
				put_vertex(plot, ' ', &series, last, values[last]);
		}
		drawing = !broken;
	}
	g_string_append(plot->svg, "\"/>\n");
}

/* One closed shape, for a stretch without gaps. */
static void put_outline(struct bpv_plot *plot, const struct bpv_series *low, const float *high,
			size_t from, size_t to)
{
	size_t group = values_per_pixel(plot, low), groups = (to - from + group - 1) / group;

	for (size_t step = 0; step < 2 * groups; step++) {
		bool upper = step < groups;
		size_t first = from + (upper ? step : 2 * groups - 1 - step) * group;
		size_t count = MIN(group, to - first);
		struct bpv_range range = BPV_NO_RANGE;

		bpv_range_include(&range, (upper ? high : low->values) + first, count);
		put_vertex(plot, step ? ' ' : 'M', low, first + (count - 1) / 2.0,
			   upper ? range.high : range.low);
	}
}

void bpv_plot_band(struct bpv_plot *plot, struct bpv_series low, const float *high,
		   const char *colour)
{
	bpv_markup(plot->svg,
		   "<path class=\"band\" transform=\"scale(.1)\" fill=\"%s\" opacity=\"%.2f\" d=\"",
		   colour, BAND_OPACITY);
	for (size_t from = 0, to; from < low.count; from = to + 1) {
		for (to = from; to < low.count && !isnan(low.values[to] + high[to]); to++)
			;
		put_outline(plot, &low, high, from, to);
	}
	g_string_append(plot->svg, "\"/>\n");
}

void bpv_plot_span(struct bpv_plot *plot, double from, double to, const char *colour,
		   const char *label)
{
	double left = MIN(pixel_x(plot, from), RIGHT - 2);
	double width = fmax(pixel_x(plot, to) - left, 2), y;

	bpv_markup(plot->svg,
		   "<rect class=\"span\" x=\"%.1f\" y=\"%.1f\" width=\"%.1f\" height=\"%.1f\" "
		   "fill=\"%s\" opacity=\"%.2f\"/>\n",
		   left, plot->top, width, plot->bottom - plot->top, colour, SPAN_OPACITY);
	if (!label || !plot->free_rows)
		return;
	y = plot->top - --plot->free_rows * ROW_HEIGHT;
	bpv_markup(plot->svg, "<path d=\"M%.1f %.1fh%.1f\" stroke=\"%s\" stroke-width=\"2\"/>",
		   left, y - 1, width, colour);
	if (left + g_utf8_strlen(label, -1) * LETTER_WIDTH < RIGHT)
		put_text(plot, left, y - 6, "start", colour, label);
	else
		put_text(plot, RIGHT, y - 6, "end", colour, label);
}

void bpv_plot_rule(struct bpv_plot *plot, double y, const char *colour, const char *label)
{
	bpv_markup(plot->svg, "<path d=\"M%d %.1fH%d\" stroke=\"%s\" stroke-dasharray=\"6 4\"/>\n",
		   LEFT, pixel_y(plot, y), RIGHT, colour);
	if (label)
		put_text(plot, RIGHT - 6, pixel_y(plot, y) - 5, "end", colour, label);
}

void bpv_plot_dot(struct bpv_plot *plot, double x, double y, const char *colour, const char *tip)
{
	bpv_markup(
		plot->svg,
		"<circle cx=\"%.1f\" cy=\"%.1f\" r=\"4\" fill=\"%s\"><title>%s</title></circle>\n",
		pixel_x(plot, x), pixel_y(plot, y), colour, tip);
}
