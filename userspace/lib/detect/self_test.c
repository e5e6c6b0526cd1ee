// SPDX-License-Identifier: GPL-2.0 OR MIT
#include "detect/self_test.h"

#include <math.h>

double bpv_usual_reach(const float *sizes)
{
	double reach = NAN;

	for (int place = 0; place < BPV_SELF_TEST_PLACES; place++) {
		int caught = 0;

		for (int other = 0; other < BPV_SELF_TEST_PLACES; other++)
			caught += sizes[other] <= sizes[place];
		if (2 * caught >= BPV_SELF_TEST_PLACES)
			reach = fmin(reach, sizes[place]);
	}
	return reach;
}

char *bpv_self_test_describe(const struct bpv_self_test *test)
{
	double added_s = bpv_usual_reach(test->added_s), draw = bpv_usual_reach(test->more_draw);
	g_autofree char *added = g_strdup_printf("%.2g s of", added_s);
	g_autofree char *more = g_strdup_printf("%.2g%%", 100 * draw);

	return g_strdup_printf("in half of the places it catches %s added code, and %s more draw",
			       isnan(added_s) ? "no" : added, isnan(draw) ? "no" : more);
}

static json_t *sizes_to_json(const float *sizes)
{
	json_t *array = json_array();

	for (int place = 0; place < BPV_SELF_TEST_PLACES; place++)
		json_array_append_new(array, bpv_json_number(sizes[place]));
	return array;
}

json_t *bpv_self_test_to_json(const struct bpv_self_test *test)
{
	if (!test->done)
		return json_null();
	return json_pack("{so so}", "added_s", sizes_to_json(test->added_s), "more_draw",
			 sizes_to_json(test->more_draw));
}

static bool sizes_from_json(const json_t *array, float *sizes)
{
	for (int place = 0; place < BPV_SELF_TEST_PLACES; place++) {
		const json_t *size = json_array_get(array, place);

		sizes[place] = json_is_number(size) ? json_number_value(size) : NAN;
	}
	return json_array_size(array) == BPV_SELF_TEST_PLACES;
}

bool bpv_self_test_from_json(const json_t *json, struct bpv_self_test *test)
{
	test->done = json && !json_is_null(json);
	return !test->done ||
	       (sizes_from_json(json_object_get(json, "added_s"), test->added_s) &&
		sizes_from_json(json_object_get(json, "more_draw"), test->more_draw));
}
