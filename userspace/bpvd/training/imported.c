// SPDX-License-Identifier: GPL-2.0 OR MIT
#include "training/imported.h"

#include "model/adapt.h"

struct bpv_model *bpvd_adapt_imported(const struct bpvd_training *training,
				      const struct bpv_example *examples, size_t count,
				      GError **error)
{
	const struct bpvd_model *earlier = training->earlier;
	struct bpvd_scale change =
		bpvd_scale_chain(bpvd_scale_invert(earlier->scale), training->model->scale);
	g_autoptr(bpv_model) model =
		bpv_model_rescaled(earlier->trained, change.gain, change.offset, error);

	if (!model)
		return NULL;
	for (size_t i = 0; i < count; i++) {
		if (examples[i].accepted &&
		    !bpv_adopt(model, examples[i].boot, examples[i].mode, error)) {
			g_prefix_error(error,
				       "boot %s cannot be adopted: ", examples[i].boot->name);
			return NULL;
		}
	}
	if ((model->own || training->purpose == BPVD_TRAIN_FIRST) &&
	    !bpv_tighten(model, examples, count, error))
		return NULL;
	return g_steal_pointer(&model);
}
