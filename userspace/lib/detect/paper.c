// SPDX-License-Identifier: GPL-2.0 OR MIT
/* The paper's detector: a boot is anomalous if its distance is an outlier among the good ones. */
#include "core/stats.h"
#include "detect/distance.h"

#define TUKEY_FACTOR 1.5

/* The paper prints 1.5 IQR, but cites the rule Q3 + 1.5 IQR. See docs/paper.md. */
static double outlier_fence(const struct bpv_cluster *cluster,
			    const struct bpv_train_options *options)
{
	double q1 = bpv_quantile(cluster->distances, cluster->boots, 0.25);
	double q3 = bpv_quantile(cluster->distances, cluster->boots, 0.75);

	return (options->printed_threshold ? 0 : q3) + TUKEY_FACTOR * (q3 - q1);
}

static bool train(struct bpv_model *model, const struct bpv_example *examples, size_t count,
		  const struct bpv_train_options *options, struct bpv_training *training,
		  GError **error)
{
	return bpv_distance_train(model, examples, count, options, training, outlier_fence, error);
}

const struct bpv_detector bpv_paper_detector = {
	.name = "paper",
	.train = train,
	.score = bpv_distance_score,
	.save = bpv_distance_save,
	.load = bpv_distance_load,
	.free = g_free,
};
