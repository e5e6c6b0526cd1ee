// SPDX-License-Identifier: GPL-2.0 OR MIT
#include "detect/fault.h"

#include <math.h>

#define LANES 8

/*
 * The clock runs on in a gap, so a short one hides no added or missing time. Gaps of more than a
 * few samples may add up to the first share of a boot, and all of them to the second.
 */
#define SHORT_GAP_SAMPLES 2
#define LONG_GAPS_SHARE 0.012
#define ALL_GAPS_SHARE 0.25

/* Anything shorter at the sensor's limit is a spike, which hides nothing that bpv judges. */
#define CLIPPED_S 0.03
#define CLIPPED_SAMPLES 3
/* Capacitors charge within this time of the edge, often beyond any sensible range. */
#define INRUSH_S 0.15
/*
 * Short of a known limit, equal samples at the extreme are clipping only if the rest of the signal
 * seldom repeats a value, and would give such a run by chance less often than this.
 */
#define NOISY_REPEATS 0.5
#define PINNED_CHANCE 1e-9
#define NOISE_SAMPLES 16
/*
 * At an amplifier's rail only the ADC's noise is left, which is no more than before the boot. From
 * peak to peak it spans this many of its mean steps.
 */
#define RAIL_NOISE_STEPS 6
/* A slower meter averages the noise away, so that a steady load reads the same each time. */
#define NOISY_RATE_HZ 20
/* Samples that are longer than a point by more than this smear the inrush into the first stage. */
#define RATE_TOLERANCE 1.1
/* Plug meters report at irregular times, so the mean rate differs between recordings. */
#define METER_RATE_TOLERANCE 1.25

struct span {
	size_t from, to;
};

static struct span judged_span(const struct bpv_boot *boot, double length_s)
{
	double to = MIN(boot->edge + round(length_s * boot->rate_hz), boot->count);
	double from = boot->edge + ceil(boot->skipped_s * boot->rate_hz);

	return (struct span){ MIN(from, to), to };
}

static void describe(struct bpv_finding *fault, const char *kind, const struct bpv_boot *boot,
		     struct span span, const char *text)
{
	*fault = (struct bpv_finding){
		.kind = kind,
		.from_s = (span.from - boot->edge) / boot->rate_hz,
		.to_s = (span.to - boot->edge) / boot->rate_hz,
	};
	g_strlcpy(fault->text, text, sizeof(fault->text));
}

/* The first gap in @span from @from on. */
static struct span next_gap(const float *samples, struct span span, size_t from)
{
	struct span gap = { from, from };

	while (gap.from < span.to && !isnan(samples[gap.from]))
		gap.from++;
	for (gap.to = gap.from; gap.to < span.to && isnan(samples[gap.to]);)
		gap.to++;
	return gap;
}

bool bpv_find_gap(const struct bpv_boot *boot, double length_s, struct bpv_finding *fault)
{
	struct span span = judged_span(boot, length_s), gap = { 0, span.from }, longest = { 0 };
	/* A boot that is still open has the allowance of its whole length. */
	double length = isfinite(length_s) ? (length_s - boot->skipped_s) * boot->rate_hz :
					     span.to - span.from;
	size_t all = 0, in_long = 0;
	int missing = 0;

	for (size_t i = span.from; i < span.to; i++)
		missing |= isnan(boot->samples[i]);
	while (missing && (gap = next_gap(boot->samples, span, gap.to)).from < span.to) {
		size_t start = gap.from;

		/* The device may have started anywhere in a gap at the edge. */
		while (gap.from == boot->edge && start && isnan(boot->samples[start - 1]))
			start--;
		all += gap.to - start;
		in_long += gap.to - start > SHORT_GAP_SAMPLES ? gap.to - start : 0;
		if (gap.to - gap.from > longest.to - longest.from)
			longest = gap;
		/* Nothing tells when a gap before the first sample began. */
		if (!start || in_long > LONG_GAPS_SHARE * length ||
		    all > MAX(ALL_GAPS_SHARE * length, SHORT_GAP_SAMPLES)) {
			describe(fault, "gap", boot, longest, "samples are missing");
			return true;
		}
	}
	return false;
}

static float highest(const float *samples, struct span span, float sign)
{
	float lanes[LANES], top = -INFINITY;
	size_t i = span.from;

	for (int lane = 0; lane < LANES; lane++)
		lanes[lane] = top;
	for (; i + LANES <= span.to; i += LANES) {
#pragma GCC unroll 1
		for (int lane = 0; lane < LANES; lane++)
			lanes[lane] = MAX(sign * samples[i + lane], lanes[lane]);
	}
	for (; i < span.to; i++)
		top = MAX(sign * samples[i], top);
	for (int lane = 0; lane < LANES; lane++)
		top = MAX(lanes[lane], top);
	return top;
}

static uint32_t count_from(const float *samples, struct span span, float sign, float top)
{
	uint32_t count = 0;

	for (size_t i = span.from; i < span.to; i++)
		count += sign * samples[i] >= top;
	return count;
}

/* Samples count as equal within @band, and as pinned from @level on. */
struct ceiling {
	float sign, level, band;
};

/* The share of the samples below @top that repeat the one before. NaN if they are too few. */
static double repeat_share(const float *samples, struct span span, struct ceiling top)
{
	uint32_t others = 0, repeats = 0;

	for (size_t i = span.from + 1; i < span.to; i++) {
		bool other = top.sign * samples[i] < top.level;

		others += other;
		repeats += other & (fabsf(samples[i] - samples[i - 1]) <= top.band);
	}
	return others < NOISE_SAMPLES ? NAN : (repeats + 1.0) / (others + 2.0);
}

/* How many samples at @top cannot be chance; infinite for a meter that often repeats itself. */
static double unlikely_run(const struct bpv_boot *boot, struct span span, struct ceiling top)
{
	double share = repeat_share(boot->samples, span, top);

	/* If all of the boot is at @top, only the lead shows the noise. */
	if (isnan(share))
		share = repeat_share(boot->samples, (struct span){ 0, span.from }, top);
	if (share < NOISY_REPEATS && boot->rate_hz >= NOISY_RATE_HZ)
		return log(PINNED_CHANCE) / log(share) + 1;
	return INFINITY;
}

/* From sample to sample, before the power began to rise. NaN if too few show it. */
static float mean_step_while_off(const struct bpv_boot *boot)
{
	size_t count = 0;
	float sum = 0;

	for (size_t i = 1; i < boot->edge / 2; i++) {
		float step = fabsf(boot->samples[i] - boot->samples[i - 1]);

		sum += isnan(step) ? 0 : step;
		count += !isnan(step);
	}
	return count < NOISE_SAMPLES ? NAN : sum / count;
}

/* The first stretch in which samples at @top outnumber the others by @least. */
static bool find_stretch(const float *samples, struct span span, float sign, float top,
			 double least, struct span *stretch)
{
	size_t lead = 0, best = 0;

	for (size_t i = span.from; i < span.to; i++) {
		if (sign * samples[i] >= top) {
			if (!lead++) {
				stretch->from = i;
				best = 0;
			}
			if (lead > best) {
				best = lead;
				stretch->to = i + 1;
			}
		} else if (lead && !--lead && best >= least) {
			break;
		}
	}
	return best >= least;
}

static bool find_pinned(const struct bpv_boot *boot, struct span span, struct ceiling top,
			bool is_known_limit, struct span *stretch)
{
	double least = MAX(CLIPPED_S * boot->rate_hz, CLIPPED_SAMPLES);

	if (count_from(boot->samples, span, top.sign, top.level) < least)
		return false;
	if (!is_known_limit)
		least = fmax(least, unlikely_run(boot, span, top));
	return find_stretch(boot->samples, span, top.sign, top.level, least, stretch);
}

/* A sensor or its amplifier can saturate anywhere below the ADC's limit. */
static bool find_saturation(const struct bpv_boot *boot, struct span span, struct ceiling *top,
			    struct span *stretch)
{
	struct span inrush = { MIN(boot->edge, span.from), span.from };

	top->level = highest(boot->samples, span, top->sign);
	if (find_pinned(boot, span, *top, false, stretch))
		return true;

	/* Nothing gets past a rail, not even the inrush. */
	top->band = RAIL_NOISE_STEPS * mean_step_while_off(boot);
	top->level = fmaxf(top->level, highest(boot->samples, inrush, top->sign)) - top->band;
	return top->band > 0 && find_pinned(boot, span, *top, false, stretch);
}

bool bpv_find_clipping(const struct bpv_boot *boot, double length_s, bool inverted,
		       struct bpv_finding *fault, float *limit)
{
	/* Only the side of more draw matters: the other limit lies beyond the off level. */
	struct ceiling top = { .sign = inverted ? -1 : 1,
			       .level = inverted ? -boot->clip_low : boot->clip_high };
	struct span span = judged_span(boot, length_s), stretch = { 0 };
	size_t settled = boot->edge + INRUSH_S * boot->rate_hz;

	span.from = MIN(MAX(span.from, settled), span.to);
	if ((isnan(top.level) || !find_pinned(boot, span, top, true, &stretch)) &&
	    !find_saturation(boot, span, &top, &stretch))
		return false;
	describe(fault, "clipping", boot, stretch, "the sensor is at the end of its range");
	*limit = top.sign * top.level;
	return true;
}

bool bpv_find_early_end(const struct bpv_boot *boot, double length_s, double resolution_s,
			struct bpv_finding *fault)
{
	const double rounding = 1.001;
	double seen_s = bpv_boot_length_s(boot);
	struct span end = { boot->count, boot->count };

	if (length_s - seen_s <= rounding * MAX(resolution_s, 1 / boot->rate_hz))
		return false;
	if (boot->end == BPV_BOOT_POWER_LOST)
		describe(fault, "power-lost", boot, end, "the power is off");
	else
		describe(fault, "cut", boot, end, "the recording ends, or the device restarts");
	fault->to_s = length_s;
	return true;
}

bool bpv_find_bare_restart(const struct bpv_boot *boot, double length_s, struct bpv_finding *fault)
{
	/* An opening with stages skips far less, and a plateau all. */
	if (boot->skipped_s <= length_s / 2)
		return false;
	*fault = (struct bpv_finding){
		.kind = "restart",
		.to_s = length_s,
		.text = "the device seems to restart, and only a power cycle can be judged",
	};
	return true;
}

bool bpv_find_bad_rate(const struct bpv_boot *boot, double model_hz, double resolution_s,
		       struct bpv_finding *fault)
{
	double needed_hz = MIN(model_hz, 1 / resolution_s);
	double tolerance = boot->rate_hz < NOISY_RATE_HZ ? METER_RATE_TOLERANCE : RATE_TOLERANCE;

	if (!boot->rate_changed && boot->rate_hz * tolerance >= needed_hz)
		return false;
	*fault = (struct bpv_finding){ .kind = "rate", .to_s = bpv_boot_length_s(boot) };
	if (boot->rate_changed)
		g_snprintf(fault->text, sizeof(fault->text),
			   "the sample rate was not steady (%.6g S/s measured)", boot->rate_hz);
	else
		g_snprintf(fault->text, sizeof(fault->text),
			   "%.6g S/s is too coarse; the model needs %.6g S/s", boot->rate_hz,
			   needed_hz);
	return true;
}
