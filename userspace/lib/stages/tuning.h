/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/*
 * Every tuning constant of the stages and of the staged detector. `make ablate` shows what each
 * buys. A level is a share of the usual draw. A length is a share of the window, or a number of
 * blocks, of which a window has up to 1,000. A mismatch is a variance between two contexts.
 */
#ifndef BPV_STAGES_TUNING_H
#define BPV_STAGES_TUNING_H

/* clang-format off */
#define BPV_TUNING(X) \
	/* The window */ \
	X(settled_level,     0.03,  "this near is settled, or the same stage as another mode's") \
	X(settled_share,     0.1,   "and must be seen so for this share of its length") \
	X(tail_share,        0.08,  "what the window keeps of that") \
	X(start_share,       0.015, "the start, where the supply decides the draw") \
	X(rise_level,        0.6,   "below this share of its first level, the supply is rising") \
	X(least_hum,         0.005, "the weakest mains hum that is removed") \
	X(median_share,      0.007, "the running median that takes bursts out of levels") \
	/* Learning landmarks */ \
	X(context_share,     0.005, "how far a landmark's context reaches to each side") \
	X(least_step,        0.012, "the smallest step that is tried") \
	X(mismatch_quantile, 0.9,   "the boot whose mismatch counts") \
	X(repeat_ratio,      0.06,  "the largest mismatch beyond noise, over that of a flat line") \
	X(rival_share,       0.02,  "how near a look-alike is a rival") \
	X(rival_jitters,     5,     "and further, in deviations of the landmark's time") \
	X(rival_ratio,       0.7,   "the largest mismatch, over the rival's") \
	X(rival_floor,       0.05,  "what is added to that mismatch, so that a ramp is no landmark") \
	X(race_level,        0.07,  "boots this far apart are in another order") \
	X(race_share,        0.008, "if that lasts so long") \
	X(services_share,    0.16,  "the end of a boot, which then has no landmarks") \
	/* Finding them */ \
	X(search_share,      0.35,  "how early or late a landmark is looked for") \
	X(search_level,      0.06,  "how far its level may be off") \
	X(search_ratio,      0.6,   "a candidate's largest mismatch, over that of a flat line") \
	X(lag_cost,          0.028, "a large change of lag costs a chain a match of this contrast") \
	X(lag_scale,         0.1,   "a change by this share of the stage costs half of that") \
	X(shrink_cost,       0.009, "what a stage that shrinks to half costs besides") \
	X(match_ratio,       4,     "the largest mismatch that noise explains, over the usual one") \
	X(match_floor,       0.08,  "the least limit on a mismatch, over that of a flat line") \
	X(timing_confidence, 30,    "a place fits about as well within so many noise variances") \
	X(landmark_doubt,    0.35,  "the least score of the chance that one is a look-alike") \
	X(clear_deviations,  10,    "a stage this far off needs the next to give its time back") \
	X(clock_deviation,   0.002, "of a clock's rate from that in training") \
	/* Limits */ \
	X(false_alarms,      0.0008, "the chance that a good boot fails any test") \
	X(prior_freedom,     6,     "the boots that the neighbouring stages count as") \
	X(hardware_jitter,   0.00036, "a stage's jitter beyond this has long tails") \
	X(tail_variance,     3.3,   "and its variance counts so many times") \
	X(run_prior,         0.4,   "the prior for a run, over the largest of its stages'") \
	X(free_share,        0.18,  "the part of an allowance in which a deviation is no evidence") \
	X(borrow_duration,   0.2,   "another mode has the same stage if it is this near in length") \
	X(timing_floor,      2,     "the least limit on a duration, in points") \
	X(level_floor,       0.014, "levels this near are alike: in limits, bands, loads and the gain") \
	X(band_deviations,   2,     "the margin around a band, in deviations of a stage's level") \
	X(band_lamp,         0.85,  "and at least, over the swing of a lamp that blinks") \
	X(occupancy_floor,   5.3,   "the least limit on the time in a band, in blocks") \
	X(band_stage,        0.05,  "a longer stage's bands give more evidence") \
	X(band_exponent,     0.3,   "by this power of its length") \
	X(run_apart,         0.04,  "runs this far apart are independent") \
	X(lost_evidence,     1.8,   "what each landmark that a stage lacks adds") \
	X(lost_share,        0.3,   "the share of the landmarks that a good boot may lack") \
	X(lost_floor,        3,     "and how many more") \
	X(hang_level,        0.05,  "a boot that stays this near to its final level has hung") \
	X(hang_share,        0.25,  "if it does so for this much longer than any good one") \
	X(early_margin,      1.07,  "the score that a boot needs before it is whole") \
	X(open_level,        0.028, "its least limit on a level") \
	X(open_reach,        0.3,   "how far ahead it may be by the window's end") \
	X(gain_notice,       0.06,  "the change in the supply that is reported") \
	X(gain_limit,        0.25,  "the change in gain that is anomalous") \
	X(offset_limit,      0.15,  "and in offset") \
	/* Allowances */ \
	X(wait_window_s,     4,     "the shortest boot that may wait") \
	X(wait_from,         0.5,   "the place from which it may do so in full") \
	X(wait_jitter,       0.0014, "and the jitter that must have built up by then") \
	X(wait_share,        0.08,  "the longest that a wait runs over") \
	X(least_stage,       0.012, "the shortest wait, or stage that a warm boot leaves out") \
	X(wait_level,        1.4,   "a wait draws at most this over the idle device, or the usual") \
	X(wait_margin,       1.7,   "an allowance, over what the time gained or lost explains") \
	X(wait_spread,       0.02,  "how far a wait's level strays") \
	X(poll_share,        0.39,  "the most of a wait that a poll fewer saves") \
	X(idle_level,        0.8,   "a wait below this needs no jitter before it") \
	X(stall_growth,      14,    "a stall in any stage, over the jitter that has built up") \
	X(stall_share,       0.004, "and at most") \
	X(stall_saving,      0.5,   "the share of that by which a stage may be shorter") \
	X(stall_s,           0.1,   "the longest stall that is seen at the idle level") \
	X(burst_share,       0.02,  "the longest burst of an idle device; a wait is longer") \
	X(end_burst_share,   0.008, "one this long can pass for the boot's end") \
	/* Types */ \
	X(rail_level,        0.04,  "the most that another unit's rails move most stages' levels") \
	X(rail_margin,       2.5,   "the allowance, over how far they do") \
	X(rail_supply,       1.5,   "the factor on its limits for the gain and the offset") \
	X(late_share,        0.03,  "the end of a boot, in which units differ") \
	X(late_services,     0.11,  "and at most, where it has no landmarks") \
	X(late_longest,      0.3,   "or where it is one stage") \
	X(late_saving,       0.015, "a unit ends at most this much sooner, besides half of that end") \
	X(late_load,         0.2,   "the most that their loads differ there") \
	X(late_stretch,      1.2,   "the share by which their configuration changes a stage's length") \
	X(early_load,        0.028, "the least limit on a load that comes on before that end") \
	/* Modes */ \
	X(group_latitude,    6,     "a boot joins n others up to a score of 1 + this / n, or of 2") \
	X(lot_score,         1.3,   "the same score for the units of a lot") \
	X(mode_share,        0.3,   "the share of the boots that a mode needs") \
	X(borrow_below,      10,    "a mode of fewer boots borrows from another")

/* Warm reboots and dips. Evidence is in nats. */
#define BPV_WARM_TUNING(X) \
	X(rom_share,         0.1,   "how much of the window a boot ROM is trusted to take") \
	X(rom_cost,          8,     "the evidence that a match loses if it lacks all of that") \
	X(warm_step,         0.02,  "the smallest step") \
	X(step_deviations,   3.5,   "and in deviations of the noise") \
	X(warm_shared_by,    0.8,   "the share of the boots that must show it, or a plateau") \
	X(warm_drift,        0.04,  "the deviation of the gain and of the offset") \
	X(warm_outlier,      3,     "the most evidence that one level costs") \
	X(warm_scales,       5,     "the e-folds over which a running device's changes spread") \
	X(warm_jump,         1.5,   "and the range of its levels") \
	X(warm_margin,       2.7,   "the evidence that it gives by chance in a boot's length") \
	X(dip_evidence,      4,     "the evidence for an opening that rules out a dip") \
	X(plateau_level,     0.5,   "the highest plateau, over the draw after it") \
	X(plateau_factor,    1.3,   "how far off its length and its level may be")
/* clang-format on */

struct bpv_tuning {
#define BPV_TUNING_FIELD(name, value, meaning) float name;
	BPV_TUNING(BPV_TUNING_FIELD)
	BPV_WARM_TUNING(BPV_TUNING_FIELD)
#undef BPV_TUNING_FIELD
};

/* Only the ablation changes it. */
extern struct bpv_tuning bpv_tuning;

#endif
