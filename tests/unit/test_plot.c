// SPDX-License-Identifier: GPL-2.0 OR MIT
#include "unit/steps.h"

#include "report/plot.h"
#include "report/report.h"

#define SAMPLES 1000000

/* The path data of a line through @values, on axes from 0 to 1. */
static char *draw(const float *values)
{
	struct bpv_axis axis = { "x", "s", { 0, 1 }, false };
	struct bpv_plot *plot = bpv_plot_new();
	g_autoptr(GString) svg = g_string_new(NULL);
	const char *path;

	bpv_plot_panel(plot, "", 100, 0, axis, axis);
	bpv_plot_line(plot, (struct bpv_plot_series){ values, SAMPLES, 0, 1.0 / SAMPLES }, "red",
		      1);
	bpv_plot_finish(plot, svg);
	path = strstr(strstr(svg->str, "class=\"line\""), " d=\"") + strlen(" d=\"");
	return g_strndup(path, strcspn(path, "\""));
}

static double height_of(char *path)
{
	g_auto(GStrv) numbers = g_strsplit_set(path + 1, "M ", -1);
	double top = INFINITY, bottom = -INFINITY;

	for (size_t i = 0; numbers[i]; i += 2) {
		top = fmin(top, g_ascii_strtod(numbers[i + 1], NULL));
		bottom = fmax(bottom, g_ascii_strtod(numbers[i + 1], NULL));
	}
	return (bottom - top) / 10;
}

static void one_sample_in_a_million_shows_as_a_spike_or_a_gap(void **state)
{
	g_autofree float *values = g_new0(float, SAMPLES);
	g_autofree char *spike = NULL, *gap = NULL;

	values[123457] = 1;
	spike = draw(values);
	assert_true(strlen(spike) < 30000);
	assert_true(height_of(spike) > 90);
	assert_null(strchr(spike + 1, 'M'));

	values[123457] = NAN;
	gap = draw(values);
	assert_true(height_of(gap) == 0);
	assert_non_null(strchr(gap + 1, 'M'));
}

static void expect_sound_svg(const struct bpv_model *model, const struct bpv_boot *boot,
			     const struct bpv_verdict *verdict)
{
	static const GMarkupParser parser;
	g_autoptr(GString) page = g_string_new(NULL);
	const char *svg;
	g_autoptr(GMarkupParseContext) context = g_markup_parse_context_new(&parser, 0, NULL, NULL);

	bpv_report_picture(page, model, boot, verdict);
	svg = page->str;
	assert_true(g_markup_parse_context_parse(context, svg, -1, NULL));
	assert_true(g_markup_parse_context_end_parse(context, NULL));
	assert_false(g_regex_match_simple("\\b(nan|inf|script>)", svg, 0, 0));
	assert_contains(svg, "Time after the edge (");
}

static void any_boot_gives_a_sound_picture(void **state)
{
	const struct steps_set *set = *state;
	g_autoptr(bpv_boot) boot = steps_boot(50, 1000);
	struct bpv_verdict verdict;

	for (int damage = 0; damage < 4; damage++) {
		if (damage == 1)
			memset(boot->samples, 0, boot->count * sizeof(float));
		if (damage == 2)
			steps_add(boot, -0.5, 3, NAN);
		if (damage == 3)
			boot->count = boot->edge = 0;
		bpv_judge(set->model, boot, &verdict);
		bpv_verdict_add(&verdict, "level", 1, 9, 99, "</text><script>&\xff");
		expect_sound_svg(set->model, boot, &verdict);
		expect_sound_svg(set->model, boot, NULL);
		expect_sound_svg(NULL, boot, &verdict);
	}
}

static void a_close_up_has_every_sample_around_its_finding(void **state)
{
	g_autoptr(bpv_boot) boot = bpv_boot_new("long", 63000, 1000);
	struct bpv_verdict verdict = { .result = BPV_ANOMALOUS };
	g_autoptr(GString) page = g_string_new(NULL);
	const char *path;
	size_t numbers = 1;

	memset(boot->samples, 0, boot->count * sizeof(float));
	bpv_verdict_add(&verdict, "timing", 44, 44.012, 2, "12 ms longer");
	bpv_report_picture(page, NULL, boot, &verdict);
	path = strstr(strstr(strstr(page->str, "Close-up of 1"), "class=\"line\""), " d=\"M");
	for (path += strlen(" d=\"M"); *path != '"'; path++)
		numbers += *path == ' ';
	assert_in_range(numbers / 2, 12 + 2 * 25, 12 + 2 * 25 + 1);
}

/* Where the first line after @title is highest, in pixels from the left. */
static double peak_x(const char *page, const char *title)
{
	const char *path =
		strstr(strstr(strstr(page, title), "class=\"line\""), " d=\"M") + strlen(" d=\"M");
	g_autofree char *data = g_strndup(path, strcspn(path, "\""));
	g_auto(GStrv) numbers = g_strsplit_set(data, "M ", -1);
	size_t peak = 0;

	for (size_t i = 0; numbers[i]; i += 2)
		if (g_ascii_strtod(numbers[i + 1], NULL) < g_ascii_strtod(numbers[peak + 1], NULL))
			peak = i;
	return g_ascii_strtod(numbers[peak], NULL) / 10;
}

static void a_late_boot_has_a_bump_at_the_same_place_in_every_panel(void **state)
{
	struct steps_set *set = *state;
	g_autoptr(bpv_boot) boot = steps_boot(50, 1000);
	g_autoptr(GString) page = g_string_new(NULL);
	size_t from = steps_index(boot, 0.6), to = steps_index(boot, 0.7);

	set->options.detector = "staged";
	assert_non_null(steps_train(set));
	memmove(boot->samples + to, boot->samples + from, (boot->count - to) * sizeof(float));
	steps_add(boot, 1.85, 1.86, 1.5F);
	bpv_report_picture(page, set->model, boot, NULL);
	assert_contains(page->str, "Behind the good boots");
	/* The delay of 0.1 s is 40 pixels. */
	assert_near(peak_x(page->str, "<b>Less the good"), peak_x(page->str, "<b>As recorded"), 8);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(one_sample_in_a_million_shows_as_a_spike_or_a_gap),
		cmocka_unit_test(a_close_up_has_every_sample_around_its_finding),
		STEPS_TEST(a_late_boot_has_a_bump_at_the_same_place_in_every_panel),
		STEPS_TEST(any_boot_gives_a_sound_picture),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
