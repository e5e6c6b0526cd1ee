// SPDX-License-Identifier: GPL-2.0 OR MIT
#include "report/plot.h"

#include "report/page.h"

/*
 * In pixels. A panel stretches to the page's width, but its text does not: text is placed by per
 * cent, and shapes are drawn WIDTH wide and scaled.
 */
#define WIDTH 900
#define ROW_HEIGHT 18
#define TOP_MARGIN 6
#define X_AXIS_HEIGHT 42
#define LEAST_SPAN 4
#define X_TICKS 9
#define Y_TICK_SPACING 45
/* A generous mean for sans-serif letters of the figure's size. */
#define LETTER_WIDTH 7.2

/* The share of the y range that is added above and below the data. */
#define PADDING 0.05
#define BAND_OPACITY 0.25
#define SPAN_OPACITY 0.13
#define GRID "#e9edf1"

struct bpv_plot {
	GString *figures; /* the panels that are finished */
	GString *caption, *shapes, *marks, *note; /* of the current one */
	char *title;
	double top, bottom; /* of its frame */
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

	plot->figures = g_string_new(NULL);
	return plot;
}

static void move_text(GString *to, GString *from)
{
	g_string_append_len(to, from->str, from->len);
	g_string_free(from, TRUE);
}

static void finish_panel(struct bpv_plot *plot)
{
	double height = plot->bottom + X_AXIS_HEIGHT;

	if (!plot->title)
		return;
	bpv_markup(plot->figures, "<figure><figcaption><b>%s</b>", plot->title);
	move_text(plot->figures, plot->caption);
	bpv_markup(plot->figures,
		   "</figcaption>\n<svg height=\"%.0f\" role=\"img\" aria-label=\"%s\">"
		   "<svg height=\"%.0f\" viewBox=\"0 0 %d %.0f\" preserveAspectRatio=\"none\">\n",
		   height, plot->title, height, WIDTH, height);
	move_text(plot->figures, plot->shapes);
	g_string_append(plot->figures, "</svg>\n");
	move_text(plot->figures, plot->marks);
	g_string_append(plot->figures, "</svg>\n");
	move_text(plot->figures, plot->note);
	g_string_append(plot->figures, "</figure>\n");
	g_clear_pointer(&plot->title, g_free);
}

void bpv_plot_finish(struct bpv_plot *plot, GString *page)
{
	finish_panel(plot);
	move_text(page, plot->figures);
	g_free(plot);
}

static double share_of(struct bpv_range range, double value)
{
	return fmin(fmax((value - range.low) / (range.high - range.low), 0), 1);
}

static double pixel_x(const struct bpv_plot *plot, double x)
{
	return share_of(plot->x, x) * WIDTH;
}

static double pixel_y(const struct bpv_plot *plot, double y)
{
	return plot->bottom - share_of(plot->y, y) * (plot->bottom - plot->top);
}

static double per_cent(double pixels)
{
	return 100 * pixels / WIDTH;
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
	double step = tick_step(axis, upright ? height / Y_TICK_SPACING : X_TICKS);
	g_autofree char *title = axis_title(axis, &factor);

	for (int64_t tick = ceil(axis->range.low / step); tick * step <= axis->range.high; tick++) {
		double at = upright ? pixel_y(plot, tick * step) : pixel_x(plot, tick * step);

		bpv_markup(plot->shapes, "<path d=\"M%.1f %.1f%c%.1f\" stroke=\"" GRID "\"/>",
			   upright ? 0 : at, upright ? at : plot->top, upright ? 'H' : 'V',
			   upright ? WIDTH : plot->bottom);
		if (upright)
			bpv_markup(plot->marks, "<text class=\"y\" x=\"-5\" y=\"%.1f\">%.8g</text>",
				   at + 4, tick * step * factor);
		else
			bpv_markup(plot->marks,
				   "<text class=\"x%s\" x=\"%.2f%%\" y=\"%.1f\">%.8g</text>",
				   tick % 2 ? " roomy" : "", per_cent(at), plot->bottom + 17,
				   tick * step * factor);
	}
	if (upright)
		bpv_markup(
			plot->marks,
			"<text class=\"x\" transform=\"translate(-45 %.1f) rotate(-90)\">%s</text>\n",
			plot->top + height / 2, title);
	else
		bpv_markup(plot->marks, "<text class=\"x\" x=\"50%%\" y=\"%.1f\">%s</text>\n",
			   plot->bottom + 35, title);
}

void bpv_plot_panel(struct bpv_plot *plot, const char *title, int height, int label_rows,
		    struct bpv_axis x, struct bpv_axis y)
{
	finish_panel(plot);
	plot->title = g_strdup(title);
	plot->caption = g_string_new(NULL);
	plot->shapes = g_string_new(NULL);
	plot->marks = g_string_new(NULL);
	plot->note = g_string_new(NULL);
	plot->top = TOP_MARGIN + label_rows * ROW_HEIGHT;
	plot->bottom = plot->top + height;
	plot->free_rows = label_rows;
	plot->x = x.range = padded(x.range, 0);
	plot->y = y.range = padded(y.range, PADDING);

	draw_axis(plot, &x, false);
	draw_axis(plot, &y, true);
	bpv_markup(
		plot->marks,
		"<rect y=\"%.1f\" width=\"100%%\" height=\"%d\" fill=\"none\" stroke=\"#b9c1cb\"/>\n",
		plot->top, height);
}

void bpv_plot_key(struct bpv_plot *plot, const char *colour, double opacity, const char *name)
{
	bpv_markup(plot->caption, " <span><i style=\"background:%s;opacity:%.2f\"></i>%s</span>",
		   colour, opacity, name);
}

void bpv_plot_note(struct bpv_plot *plot, const char *text)
{
	bpv_markup(plot->note, "<p class=\"quiet\">%s</p>\n", text);
}

struct bpv_plot_series bpv_plot_within(struct bpv_plot_series series, struct bpv_range range)
{
	size_t from =
		fmin(fmax(ceil((range.low - series.start) / series.step - 0.5), 0), series.count);
	size_t to = fmin(fmax(ceil((range.high - series.start) / series.step - 0.5), from),
			 series.count);

	return (struct bpv_plot_series){ series.values + from, to - from,
					 series.start + from * series.step, series.step };
}

static size_t values_per_pixel(const struct bpv_plot *plot, const struct bpv_plot_series *series)
{
	return fmax((plot->x.high - plot->x.low) / WIDTH / series->step, 1);
}

/* Adds to a path, at the middle of the value of that @index. */
static void put_vertex(struct bpv_plot *plot, char command, const struct bpv_plot_series *series,
		       double index, double value)
{
	double x = pixel_x(plot, series->start + (index + 0.5) * series->step);
	char text[32];

	/* Paths are in tenths of a pixel, because whole numbers are short and quick to print. */
	g_snprintf(text, sizeof(text), "%c%ld %ld", command, lround(10 * x),
		   lround(10 * pixel_y(plot, value)));
	g_string_append(plot->shapes, text);
}

void bpv_plot_line(struct bpv_plot *plot, struct bpv_plot_series series, const char *colour,
		   double opacity)
{
	size_t group = values_per_pixel(plot, &series);
	const float *values = series.values;
	bool drawing = false;

	bpv_markup(plot->shapes,
		   "<path class=\"line\" transform=\"scale(.1)\" fill=\"none\" stroke=\"%s\" "
		   "opacity=\"%.2f\" stroke-width=\"1.2\" stroke-linejoin=\"round\" "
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
	g_string_append(plot->shapes, "\"/>\n");
}

/* One closed shape, for a stretch without gaps. */
static void put_outline(struct bpv_plot *plot, const struct bpv_plot_series *low, const float *high,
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

void bpv_plot_band(struct bpv_plot *plot, struct bpv_plot_series low, const float *high,
		   const char *colour)
{
	bpv_markup(plot->shapes,
		   "<path class=\"band\" transform=\"scale(.1)\" fill=\"%s\" opacity=\"%.2f\" d=\"",
		   colour, BAND_OPACITY);
	for (size_t from = 0, to; from < low.count; from = to + 1) {
		for (to = from; to < low.count && !isnan(low.values[to] + high[to]); to++)
			;
		put_outline(plot, &low, high, from, to);
	}
	g_string_append(plot->shapes, "\"/>\n");
}

/* A narrow page has room for the number alone. */
static void label_span(struct bpv_plot *plot, double left, double right, const char *colour,
		       size_t number, const char *label)
{
	double y = plot->top - --plot->free_rows * ROW_HEIGHT;
	double room = WIDTH - (g_utf8_strlen(label, -1) + 3) * LETTER_WIDTH;

	bpv_markup(plot->shapes, "<path d=\"M%.1f %.1fH%.1f\" stroke=\"%s\" stroke-width=\"2\"/>",
		   left, y - 1, right, colour);
	bpv_markup(plot->marks,
		   "<g fill=\"%s\"><text class=\"roomy\" x=\"%.2f%%\" y=\"%.1f\">%zu: %s</text>"
		   "<text class=\"cramped\" x=\"%.2f%%\" y=\"%.1f\">%zu</text></g>\n",
		   colour, per_cent(fmax(fmin(left, room), 0)), y - 6, number, label,
		   per_cent(left), y - 6, number);
}

void bpv_plot_span(struct bpv_plot *plot, double from, double to, const char *colour, size_t number,
		   const char *label)
{
	double left = MIN(pixel_x(plot, from), WIDTH - LEAST_SPAN);
	double right = fmax(pixel_x(plot, to), left + LEAST_SPAN);

	bpv_markup(plot->shapes,
		   "<rect class=\"span\" x=\"%.1f\" y=\"%.1f\" width=\"%.1f\" height=\"%.1f\" "
		   "fill=\"%s\" opacity=\"%.2f\"/>\n",
		   left, plot->top, right - left, plot->bottom - plot->top, colour, SPAN_OPACITY);
	if (label && plot->free_rows)
		label_span(plot, left, right, colour, number, label);
}

void bpv_plot_rule(struct bpv_plot *plot, double y, const char *colour, const char *label)
{
	bpv_markup(plot->shapes,
		   "<path d=\"M0 %.1fH%d\" stroke=\"%s\" stroke-dasharray=\"6 4\"/>\n",
		   pixel_y(plot, y), WIDTH, colour);
	if (label)
		bpv_markup(
			plot->marks,
			"<text x=\"99%%\" y=\"%.1f\" text-anchor=\"end\" fill=\"%s\">%s</text>\n",
			pixel_y(plot, y) - 5, colour, label);
}

void bpv_plot_dot(struct bpv_plot *plot, double x, double y, const char *colour, const char *tip)
{
	bpv_markup(
		plot->marks,
		"<circle cx=\"%.2f%%\" cy=\"%.1f\" r=\"4\" fill=\"%s\"><title>%s</title></circle>\n",
		per_cent(pixel_x(plot, x)), pixel_y(plot, y), colour, tip);
}
