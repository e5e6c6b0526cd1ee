// SPDX-License-Identifier: GPL-2.0 OR MIT
#include "detect/staged/limit.h"

/* Two modes' means agree within so many deviations. */
#define AGREE_DEVIATIONS 3

struct moments {
	int count;
	float mean, squares;
};

/* The tail of t with v degrees of freedom is below (1 + t^2 / v)^(-v / 2), which can be inverted. */
void bpv_rule_init(struct bpv_rule *rule, int tests, int boots)
{
	rule->bar = logf(tests / bpv_tuning.false_alarms);
	for (int i = 0; i < boots; i++) {
		float freedom = i + bpv_tuning.prior_freedom;

		rule->t_squared[i] = freedom * expm1f(2 * rule->bar / freedom);
	}
}

static struct moments moments_of(const float *values, int count)
{
	struct moments moments = { 0 };

	for (int i = 0; i < count; i++) {
		moments.count += !isnan(values[i]);
		moments.mean += isnan(values[i]) ? 0 : values[i];
	}
	moments.mean /= moments.count;
	for (int i = 0; i < count; i++)
		moments.squares += isnan(values[i]) ? 0 : bpv_square(values[i] - moments.mean);
	return moments;
}

bool bpv_agree(const float *values, int own, int count, float tolerance)
{
	struct moments mode = moments_of(values, own), lent = moments_of(values + own, count - own);

	return lent.count > 1 &&
	       !(fabsf(lent.mean - mode.mean) >
		 tolerance * fabsf(mode.mean) +
			 AGREE_DEVIATIONS * sqrtf(lent.squares / (lent.count - 1)));
}

struct bpv_prediction bpv_predict(const float *values, int own, int count, float prior)
{
	struct moments mode = moments_of(values, own), lent = moments_of(values + own, count - own);
	struct bpv_prediction good = { mode.mean, .freedom = mode.count - 1 };
	float squares = mode.squares;

	if (!mode.count)
		return (struct bpv_prediction){ .mean = NAN };
	if (lent.count > 1) {
		squares += lent.squares;
		good.freedom += lent.count - 1;
	}
	/* The prior guards against a variance that is small by chance. It never lowers one. */
	good.variance = (squares + bpv_tuning.prior_freedom * prior * prior) /
			(good.freedom + bpv_tuning.prior_freedom);
	if (good.freedom)
		good.variance = MAX(good.variance, squares / good.freedom);
	if (lent.count > 1 && bpv_can_share(own) &&
	    fabsf(lent.mean - mode.mean) < AGREE_DEVIATIONS * sqrtf(good.variance / mode.count +
								    good.variance / lent.count)) {
		mode.count += lent.count;
		good.mean += (lent.mean - mode.mean) * lent.count / mode.count;
	}
	good.variance *= 1 + 1.0f / mode.count;
	return good;
}

float bpv_limit(const struct bpv_rule *rule, const struct bpv_prediction *good, float allowance)
{
	return sqrtf(rule->t_squared[good->freedom] * good->variance + allowance * allowance);
}

float bpv_evidence(const struct bpv_rule *rule, const struct bpv_prediction *good, float deviation,
		   float allowance)
{
	float freedom = good->freedom + bpv_tuning.prior_freedom;
	float free = bpv_tuning.free_share * allowance;
	float share = MAX(fabsf(deviation) - free, 0) / bpv_limit(rule, good, allowance - free);

	if (isnan(share + deviation))
		return 0;
	return freedom / 2 * log1pf(share * share * rule->t_squared[good->freedom] / freedom);
}
