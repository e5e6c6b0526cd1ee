// SPDX-License-Identifier: GPL-2.0 OR MIT
/* Dips and short power cuts, on simulated devices of every profile. */
#include "unit/warm.h"

#include "extract/dip.h"
#include "extract/extractor.h"

#define TRIALS 4

enum sequel {
	IDLES,
	WORKS,
	BOOTS,
	BOOTS_OTHER_FIRMWARE,
	BOOTS_WITHOUT_POWER_UP,
	RESETS_SOON,
	DRAWS_MORE,
	BOOTS_OTHER_ROM,
	SEQUELS
};

static const char *const names[SEQUELS] = { "idles",
					    "works",
					    "boots",
					    "boots other firmware",
					    "boots without power-up",
					    "resets soon",
					    "draws more",
					    "boots another ROM" };
static unsigned int played[SEQUELS], dips[SEQUELS];

static void append_sequel(struct sim_recording *recording, enum sequel sequel, double length_s,
			  uint32_t seed)
{
	struct sim_start start = { .variant = seed };

	if (sequel == IDLES || sequel == DRAWS_MORE) {
		sim_idle(recording, 2 * length_s);
	} else {
		start.attack = sequel == BOOTS ? SIM_GOOD : SIM_REPLACED;
		start.reset = sequel >= BOOTS_WITHOUT_POWER_UP ? SIM_WARM : SIM_COLD;
		if (sequel == RESETS_SOON)
			sim_idle(recording, length_s / 16);
		sim_play(recording, &start, 2 * length_s);
	}
}

/* Feeds up to @seconds of what was appended. */
static void pass_on(struct sim_recording *recording, struct bpv_extractor *extractor,
		    double seconds, float gain)
{
	size_t left = seconds * sim_rate_hz(recording);
	float samples[WARM_BLOCK];
	struct bpv_block block = { .samples = samples };

	while ((block.count = sim_read(recording, samples, MIN(left, WARM_BLOCK)))) {
		left -= block.count;
		for (size_t i = 0; i < block.count; i++)
			samples[i] *= gain;
		bpv_extractor_feed(extractor, &block);
	}
}

/* Another device's cold boot, at the subject's draw, stands for a ROM in its recovery mode. */
static void pass_on_other_rom(const struct subject *subject, struct bpv_extractor *extractor,
			      uint32_t seed)
{
	g_autoptr(sim_device) other = sim_device_new(subject->profile, 1000 + seed);
	g_autoptr(sim_recording) recording = sim_recording_new(other, NULL, seed);

	sim_play(recording, NULL, 2 * subject->length_s);
	pass_on(recording, extractor, 2 * subject->length_s,
		sim_extraction(subject->device, NULL).threshold /
			sim_extraction(other, NULL).threshold);
}

static void play(const struct subject *subject, enum sequel sequel, uint32_t seed)
{
	g_autoptr(sim_recording) recording = sim_recording_new(subject->device, NULL, seed);
	struct bpv_signal signal = { .rate_hz = sim_rate_hz(recording),
				     .unit = subject->model->unit };
	g_autoptr(bpv_extractor) extractor =
		bpv_extractor_new_for(&signal, "", &subject->model->extraction);
	double on_s = 2 + subject->length_s, off_s = 0.1 * (1 + seed % 4);
	g_autoptr(bpv_boot) boot = NULL;

	if (sequel == WORKS) {
		sim_busy(recording, on_s + 3 * subject->length_s);
	} else {
		(sequel == IDLES || seed % 2 ? sim_idle : sim_busy)(recording, on_s);
		sim_off(recording, off_s);
		append_sequel(recording, sequel, subject->length_s, seed);
	}
	pass_on(recording, extractor, on_s, 1);
	pass_on(recording, extractor, off_s, sequel != WORKS);
	if (sequel == BOOTS_OTHER_ROM)
		pass_on_other_rom(subject, extractor, seed);
	else
		pass_on(recording, extractor, 2 * subject->length_s, sequel == DRAWS_MORE ? 3 : 1);
	boot = bpv_extractor_pop(extractor);
	/* A large capacitor before the sensor hides a short cut altogether. */
	if (!boot)
		return;
	played[sequel]++;
	dips[sequel] += bpv_is_dip(subject->model, boot);
}

static int play_all(void **state)
{
	const char *wanted = getenv("BPV_DEVICES");
	int first = atoi(getenv("BPV_SEED") ?: "1"), devices = atoi(wanted ?: "3");

	for (size_t i = 0; sim_profile_name(i); i++) {
		for (int seed = first; seed < first + devices; seed++) {
			g_auto(warm_subject) subject =
				subject_new(sim_profile_name(i), seed, (struct sim_sensor){});

			for (int trial = 0; subject.model && trial < TRIALS * SEQUELS; trial++)
				play(&subject, trial / TRIALS, 100 + trial);
		}
	}
	for (int sequel = 0; sequel < SEQUELS; sequel++)
		print_message("%s: %u of %u are dips\n", names[sequel], dips[sequel],
			      played[sequel]);
	return 0;
}

static void a_device_that_runs_on_has_not_booted(void **state)
{
	assert_true(played[IDLES] && dips[IDLES] >= 0.92 * played[IDLES]);
	assert_true(dips[WORKS] >= 0.7 * played[WORKS]);
}

static void a_short_cut_hides_nothing(void **state)
{
	for (int sequel = BOOTS; sequel < BOOTS_OTHER_ROM; sequel++)
		assert_true(dips[sequel] <= 0.005 * played[sequel]);
	/* Only its levels tell that from a device that works on. */
	assert_true(dips[BOOTS_OTHER_ROM] <= 0.2 * played[BOOTS_OTHER_ROM]);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_device_that_runs_on_has_not_booted),
		cmocka_unit_test(a_short_cut_hides_nothing),
	};

	return cmocka_run_group_tests(tests, play_all, NULL);
}
