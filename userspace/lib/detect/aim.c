// SPDX-License-Identifier: GPL-2.0 OR MIT
/*
 * The paper's Anomaly-Infused Model. It makes anomalies out of the good boots, and puts the
 * threshold in the widest margin between their distances and those of good boots.
 */
#include <math.h>

#include "core/stats.h"
#include "detect/distance.h"
#include "detect/margin.h"

/* The paper trains on 100 traces, half of each class. */
#define TRACES_PER_CLASS 50
/* A hole is filled with noise like that of this time before it. */
#define FILL_HISTORY_S 0.5

static const double default_deviations[2] = { 4, 5 };
/* The paper gives no range for the shift in time. This one is in shares of the length. */
static const double default_shift_shares[2] = { 0.02, 0.1 };

enum transformation {
	SHIFT_X,
	SHIFT_Y,
	SHIFT_BOTH,
	TRANSFORMATIONS
};

struct infuser {
	const struct bpv_cluster *cluster;
	const struct bpv_train_options *options;
	GRand *random;
	float *trace;
};

static double gaussian(GRand *random)
{
	double radius = sqrt(-2 * log(1 - g_rand_double(random)));

	return radius * cos(2 * G_PI * g_rand_double(random));
}

static double draw_from(GRand *random, const double range[2])
{
	return range[0] + g_rand_double(random) * (range[1] - range[0]);
}

static void fill_hole(const struct infuser *infuser, size_t from, size_t count)
{
	size_t history = MIN(from, MAX(FILL_HISTORY_S / infuser->cluster->resolution_s, 2));
	const float *before = infuser->trace + from - history;
	double mean = bpv_mean(before, history),
	       deviation = fmax(bpv_deviation(before, history), 0);

	for (size_t i = from; i < from + count; i++)
		infuser->trace[i] = mean + deviation * gaussian(infuser->random);
}

static void shift_x(const struct infuser *infuser, size_t start)
{
	const struct bpv_cluster *cluster = infuser->cluster;
	const double *range_s = infuser->options->aim_shift_s;
	double shift = range_s[1] ?
			       draw_from(infuser->random, range_s) / cluster->resolution_s :
			       draw_from(infuser->random, default_shift_shares) * cluster->points;
	size_t hole = CLAMP(round(shift), 1, cluster->points - start);
	size_t kept = cluster->points - start - hole;
	float *at = infuser->trace + start;

	if (g_rand_boolean(infuser->random)) {
		memmove(at + hole, at, kept * sizeof(*at));
		fill_hole(infuser, start, hole);
	} else {
		memmove(at, at + hole, kept * sizeof(*at));
		fill_hole(infuser, start + kept, hole);
	}
}

static void shift_y(const struct infuser *infuser, size_t start)
{
	const double *range = infuser->options->aim_shift_deviations;
	double deviations = draw_from(infuser->random, range[1] ? range : default_deviations);

	if (g_rand_boolean(infuser->random))
		deviations = -deviations;
	for (size_t i = start; i < infuser->cluster->points; i++)
		infuser->trace[i] += deviations * infuser->cluster->deviation[i];
}

static void make_anomaly(const struct infuser *infuser, size_t number)
{
	const struct bpv_cluster *cluster = infuser->cluster;
	size_t seed = g_rand_int_range(infuser->random, 0, cluster->boots);
	size_t start = g_rand_int_range(infuser->random, 1, cluster->points);
	enum transformation transformation = number % TRANSFORMATIONS;

	memcpy(infuser->trace, cluster->curves[seed], cluster->points * sizeof(float));
	if (transformation != SHIFT_Y)
		shift_x(infuser, start);
	if (transformation != SHIFT_X)
		shift_y(infuser, start);
}

static void make_good(const struct infuser *infuser)
{
	const struct bpv_cluster *cluster = infuser->cluster;

	for (size_t i = 0; i < cluster->points; i++)
		infuser->trace[i] =
			cluster->mean[i] + cluster->deviation[i] * gaussian(infuser->random);
}

static double infused_threshold(const struct bpv_cluster *cluster,
				const struct bpv_train_options *options)
{
	size_t count = MAX(cluster->boots, TRACES_PER_CLASS);
	g_autoptr(GRand) random = g_rand_new_with_seed(options->seed);
	g_autofree float *trace = g_new(float, cluster->points);
	g_autofree float *good = g_new(float, count), *bad = g_new(float, count);
	const struct infuser infuser = { cluster, options, random, trace };

	for (size_t i = 0; i < count; i++) {
		make_anomaly(&infuser, i);
		bad[i] = bpv_distance(trace, cluster->mean, cluster->points);
	}
	memcpy(good, cluster->distances, cluster->boots * sizeof(*good));
	for (size_t i = cluster->boots; i < count; i++) {
		make_good(&infuser);
		good[i] = bpv_distance(trace, cluster->mean, cluster->points);
	}
	return bpv_widest_margin(good, count, bad, count);
}

static bool train(struct bpv_model *model, const struct bpv_example *examples, size_t count,
		  const struct bpv_train_options *options, struct bpv_training *training,
		  GError **error)
{
	return bpv_distance_train(model, examples, count, options, training, infused_threshold,
				  error);
}

const struct bpv_detector bpv_aim_detector = {
	.name = "aim",
	.train = train,
	.score = bpv_distance_score,
	.save = bpv_distance_save,
	.load = bpv_distance_load,
	.free = g_free,
};
