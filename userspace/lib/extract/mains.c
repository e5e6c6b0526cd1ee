// SPDX-License-Identifier: GPL-2.0 OR MIT
#include "extract/mains.h"

#include <math.h>
#include <stdbool.h>

/* Mains that never changes is still mains, if its middle moves by less than this share of it. */
#define STEADY_MAINS_SHARE 0.2
/* An inrush gives a current transformer an offset, which takes this long to die away. */
#define SETTLING_STEPS 20
#define FLOWING_SHARE 0.3 /* of the strongest mains */

struct mains_evidence {
	float strongest, weakest; /* the mains that lasts, and the least deviation that does */
	float low, high; /* the range of the signal's middle */
	float votes[UINT8_MAX + 1]; /* for each rate of levels */
};

/* Passes over the first steps after each rise of the deviation through @flowing. */
static void weigh_mains(struct mains_evidence *evidence, const GArray *recording, float flowing)
{
	const struct bpv_summary_step *steps = (const struct bpv_summary_step *)recording->data;

	for (size_t i = 0, settled = 0; i + 1 < recording->len; i++) {
		/* Two steps are whole cycles at either frequency. */
		float middle = (steps[i].figures[BPV_STEP_MEDIAN] +
				steps[i + 1].figures[BPV_STEP_MEDIAN]) /
			       2;
		float least = INFINITY, most = 0;

		if (steps[i].figures[BPV_STEP_DEVIATION] < flowing &&
		    steps[i + 1].figures[BPV_STEP_DEVIATION] < flowing)
			settled = i + SETTLING_STEPS;
		else if (i < settled)
			continue;
		evidence->low = middle < evidence->low ? middle : evidence->low;
		evidence->high = middle > evidence->high ? middle : evidence->high;
		if (i + BPV_LASTING_STEPS > recording->len)
			continue;
		for (const struct bpv_summary_step *step = steps + i;
		     step < steps + i + BPV_LASTING_STEPS; step++) {
			least = step->level_hz ? MIN(least, step->figures[BPV_STEP_DEVIATION]) : 0;
			most = step->figures[BPV_STEP_DEVIATION] > most ?
				       step->figures[BPV_STEP_DEVIATION] :
				       most;
		}
		evidence->strongest = MAX(evidence->strongest, least);
		evidence->weakest = MIN(evidence->weakest, most);
		evidence->votes[steps[i].level_hz] += least;
	}
}

/* A load changes the amplitude of mains and not its middle, and the level of DC and not its hum. */
static bool is_mains(struct mains_evidence *evidence, const GArray *const *recordings, size_t count,
		     float flowing)
{
	*evidence =
		(struct mains_evidence){ .weakest = INFINITY, .low = INFINITY, .high = -INFINITY };
	for (size_t k = 0; k < count; k++)
		weigh_mains(evidence, recordings[k], flowing);
	return evidence->strongest > flowing &&
	       MAX(2 * (evidence->strongest - evidence->weakest),
		   STEADY_MAINS_SHARE * evidence->strongest) > evidence->high - evidence->low;
}

unsigned int bpv_find_mains_level_hz(const GArray *const *recordings, size_t count,
				     float *strongest)
{
	struct mains_evidence evidence;
	unsigned int best = 0;

	if (!is_mains(&evidence, recordings, count, 0) &&
	    !(evidence.strongest &&
	      is_mains(&evidence, recordings, count, FLOWING_SHARE * evidence.strongest)))
		return 0;
	*strongest = evidence.strongest;
	for (unsigned int hz = 1; hz < G_N_ELEMENTS(evidence.votes); hz++)
		best = evidence.votes[hz] > evidence.votes[best] ? hz : best;
	return best;
}
