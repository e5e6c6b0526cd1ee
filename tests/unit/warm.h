/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* For the tests of warm reboots: a simulated device with a model of its cold boots. */
#ifndef UNIT_WARM_H
#define UNIT_WARM_H

#include <math.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

#include <cmocka.h>

#include "sim/sim.h"
#include "model/judge.h"
#include "model/train.h"
#include "detect/warm/matcher.h"

#define WARM_TRAINING_BOOTS 10
#define WARM_BLOCK 4096

struct subject {
	const char *profile;
	struct sim_device *device;
	struct sim_sensor sensor;
	struct bpv_model *model;
	double length_s;
	bool distinct; /* as training says */
};

static inline struct subject subject_new(const char *profile, uint32_t seed,
					 struct sim_sensor sensor)
{
	struct subject subject = { .profile = profile,
				   .device = sim_device_new(profile, seed),
				   .sensor = sensor };
	struct bpv_train_options options = { .extraction =
						     sim_extraction(subject.device, &sensor) };
	struct bpv_example examples[WARM_TRAINING_BOOTS] = {};
	g_autoptr(GError) error = NULL;
	struct bpv_training training;

	subject.length_s = sim_device_length_s(subject.device);
	for (uint32_t i = 0; i < WARM_TRAINING_BOOTS; i++)
		examples[i].boot = sim_boot(subject.device, &sensor, NULL, i, NULL);
	subject.model = bpv_train(examples, WARM_TRAINING_BOOTS, &options, &training, &error);
	if (!subject.model)
		print_message("%s device %u has no model: %s\n", profile, seed, error->message);
	for (size_t i = 0; i < training.notes->len; i++)
		subject.distinct |= !!strstr(training.notes->pdata[i], "opening is distinct");
	for (size_t i = 0; i < WARM_TRAINING_BOOTS; i++)
		bpv_boot_free((struct bpv_boot *)examples[i].boot);
	bpv_training_clear(&training);
	return subject;
}

static inline void subject_clear(struct subject *subject)
{
	bpv_model_free(subject->model);
	sim_device_free(subject->device);
}

typedef struct subject warm_subject;
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(warm_subject, subject_clear)

static inline GArray *matches_new(void)
{
	return g_array_new(false, false, sizeof(struct bpv_match));
}

static inline const struct bpv_match *match_at(const GArray *matches, size_t index)
{
	return &g_array_index(matches, struct bpv_match, index);
}

static inline void feed(struct bpv_matcher *matcher, const float *samples, size_t count,
			GArray *matches)
{
	struct bpv_match match;

	for (size_t taken = 0; taken < count;) {
		taken += bpv_matcher_feed(matcher, &samples[taken], count - taken, &match);
		if (match.found)
			g_array_append_val(matches, match);
	}
}

static inline void feed_recording(struct bpv_matcher *matcher, struct sim_recording *recording,
				  GArray *matches)
{
	float block[WARM_BLOCK];
	size_t count;

	while ((count = sim_read(recording, block, WARM_BLOCK)))
		feed(matcher, block, count, matches);
}

/* All the matches in what has been appended to @recording. */
static inline GArray *match_recording(const struct bpv_opening *opening,
				      struct sim_recording *recording)
{
	g_autoptr(bpv_matcher) matcher = bpv_matcher_new(opening, sim_rate_hz(recording));
	GArray *matches = matches_new();

	if (matcher)
		feed_recording(matcher, recording, matches);
	return matches;
}

#endif
