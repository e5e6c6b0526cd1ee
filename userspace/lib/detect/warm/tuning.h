/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/*
 * Every tuning constant of the warm search. A level is a share of the usual draw, a length is a
 * share of the boot unless it is in bins, and evidence is in nats.
 */
#ifndef BPV_WARM_TUNING_H
#define BPV_WARM_TUNING_H

/* clang-format off */
#define BPV_WARM_TUNING(X) \
	/* The stream's steps */ \
	X(bins_per_boot,         3000,   "the bins in a boot's length") \
	X(shortest_period_s,     0.001,  "and the shortest bin") \
	X(opening_share,         0.5,    "how much of a boot an opening may take") \
	X(late_share,            0.1,    "and how much more in a late boot") \
	X(least_step,            0.02,   "the smallest step") \
	X(step_deviations,       3,      "and in deviations of the noise") \
	X(wider_step_gain,       1.15,   "a wider step depends more on what follows, so must be this much better") \
	X(early_share,           0.07,   "in that choice, timing counts 1/e as much for each such share") \
	X(step_worth,            1.0,    "and a step whose time is no surprise counts this much") \
	X(noise_pairs,           2,      "noise is measured in so many pairs of boots") \
	X(noise_pieces,          3,      "in the first of so many pieces of the opening") \
	X(spike_deviations,      6,      "a spike stands this far from both neighbours") \
	X(spike_lag_bins,        3,      "in another boot it may come so much later") \
	X(spike_lag_share,       0.03,   "and by this share of its time") \
	X(height_factor,         2.0,    "two steps within this factor are about as high") \
	/* Stages */ \
	X(shared_by,             0.8,    "the share of the boots that must have a step") \
	X(timing_share,          0.15,   "how far off it may be, over the time since the last") \
	X(most_scatter,          0.3,    "steps that scatter over more of that are chance, or a loop's") \
	X(clear_step,            2.0,    "unless they are this many least steps high, with no rival") \
	X(blurred_factor,        2.0,    "a step this much less punctual than the next is dropped") \
	X(own_share,             0.25,   "what a device does anyway shows after this") \
	X(alike_spreads,         2.5,    "a stage there is as long within so many spreads") \
	X(alike_factor,          2.0,    "and its step as high within this factor") \
	X(clock_spread,          0.002,  "a year's drift in the clock") \
	X(timing_floor_bins,     0.3,    "the least spread of a stage's length") \
	X(gain_spread,           0.03,   "a year's drift in the sensor's gain") \
	X(cold_share,            0.005,  "what only a cold boot has, at least") \
	/* Their parts */ \
	X(least_part_bins,       3,      "the shortest part") \
	X(cut_deviations,        1.5,    "a cut's two sides differ by this many of one boot's deviations") \
	X(steady_parts,          3,      "even a steady stage has about so many, which show that it is") \
	X(least_steady_bins,     6U,     "if they are this long before the cut") \
	X(settling_bins,         12,     "the supply may take this long to settle after a step") \
	X(passing_bins,          6,      "and a change within a stage this long") \
	X(level_floor,           0.003,  "the least spread of a level, for temperature and interference") \
	/* A running device */ \
	X(yearly_false_alerts,   0.3,    "those that the goal allows") \
	X(length_e_folds,        5.0,    "its stages' lengths spread evenly over this many") \
	X(jump_range,            1.5,    "its jumps spread evenly over this range") \
	X(small_jump,            0.05,   "but those below this are more common") \
	X(return_evidence,       1.2,    "the most that a return to an earlier level shows") \
	X(ramp_evidence,         0.5,    "or a ramp that goes on") \
	X(hold_evidence,         0.5,    "or a level that is held") \
	X(pattern_evidence,      0.1,    "or a loop's further turn") \
	X(ramp_factor,           2.5,    "a ramp's changes are alike within this") \
	X(turn_levels,           4,      "a loop's turn has up to this many levels") \
	X(same_level_spreads,    1.0,    "two levels are the same within so many spreads") \
	X(same_seconds_spreads,  2.5,    "and two lengths") \
	X(chance_evidence,       6.5,    "what a boot gives by chance for another one within it") \
	X(quiet_share,           0.1,    "how soon after its edge it may restart") \
	/* Joining a boot */ \
	X(latest_join,           0.2,    "the most that a warm boot may skip") \
	X(latest_join_in_boot,   0.05,   "during a boot, whose delayed parts would look like one that skips") \
	X(usual_join,            0.03,   "what it may skip at no cost") \
	X(late_join,             0.12,   "by this, a running device may well run the same code") \
	X(late_join_evidence,    30.0,   "so the goal has risen by this") \
	X(late_join_lengths,     2,      "a match lasts this many times what it skipped") \
	X(late_join_share,       0.28,   "up to this") \
	X(join_spreads,          3.5,    "parts before the first step are the boot's within so many spreads") \
	X(height_spreads,        3.5,    "and that step is as high within so many") \
	/* Following it */ \
	X(usual_offset,          0.04,   "drift moves a level by about this much") \
	X(most_offset,           0.3,    "and a changed peripheral by up to this") \
	X(usual_offset_evidence, 2.0,    "what the first shows") \
	X(rare_offset_evidence,  -1.0,   "and the second") \
	X(offset_wander,         0.002,  "how far the offset moves from one part to the next") \
	X(most_timing_spreads,   5,      "how far off a step is looked for") \
	X(missed_step_evidence,  -1.0,   "what it costs when noise hides one") \
	X(spoilt_part_evidence,  -3.5,   "and when interference spoils a part") \
	X(give_up_evidence,      6.5,    "a chain ends this far below its best") \
	X(least_evidence,        -1.5,   "or below this") \
	X(safe_bin_periods,      1.25,   "a stream this much slower than the opening loses few reboots") \
	X(most_bin_periods,      4.0,    "and one this much slower, too many") \
	X(slowness_evidence,     4.0,    "coarse bins fit by chance: the goal's rise for each e-fold") \
	X(yearly_budget,         0.1,    "the false alerts that each mark may risk besides") \
	X(first_budget,          0.0001, "what the low one starts with") \
	X(most_budget,           0.002,  "what each keeps at most") \
	X(budget_share,          0.25,   "and the share of that which one chain takes") \
	/* What training says */ \
	X(spare_evidence,        3.0,    "how much better a training boot fits than a later one will") \
	X(usual_boots,           0.8,    "the quantile of the boots whose need is told") \
	X(power_up_share,        0.025,  "what may be a cold boot's wait for supplies and clocks") \
	X(first_steps,           4,      "a match starts at one of so many steps after that") \
	X(lag_share,             0.125,  "which may lag by this share of its time") \
	X(rom_share,             1.0 / 6, "the longest that a boot ROM is trusted to be") \
	X(rom_levels,            5U,     "its levels, at most") \
	X(rom_change,            0.02,   "a smaller change is no new one") \
	X(rom_jitter,            0.005,  "its timing follows the crystal, to a bin and this share") \
	X(rom_jitter_spreads,    1.2,    "and a stage's spread may be this many times that") \
	/* A plateau */ \
	X(plateau_level,         0.5,    "the highest, over the draw after it") \
	X(plateau_points,        4,      "the shortest") \
	X(plateau_share,         0.05,   "and as a share") \
	X(plateau_factor,        1.3,    "how far off it may be, in length and in level") \
	X(plateau_shared_by,     0.8,    "the share of the boots that must have it")

#define BPV_WARM_FIELD(name, value, meaning) __typeof__(value) name;
#define BPV_WARM_VALUE(name, value, meaning) .name = (value),

static const struct {
	BPV_WARM_TUNING(BPV_WARM_FIELD)
} bpv_warm = { BPV_WARM_TUNING(BPV_WARM_VALUE) };
/* clang-format on */

#endif
