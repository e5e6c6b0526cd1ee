// SPDX-License-Identifier: GPL-2.0 OR MIT
/* The commands that train again on a model's own boots, with a change. */
#include <math.h>

#include "core/error.h"
#include "core/stats.h"
#include "detect/points.h"
#include "device/judge.h"
#include "device/learn.h"
#include "device/machine.h"
#include "device/models.h"
#include "device/update.h"
#include "model/adapt.h"

/* A start has no boot in it if its level varies less than this share of a good boot's. */
#define FLAT_SHARE 0.1
/* That is measured over so many parts of the boot, without the first, which has the inrush. */
#define FLAT_PARTS 16
#define SAME_LEVEL_SHARE 0.05

/* A new array of the boots that the device's model, or else its first one, is made of. */
static GArray *copy_examples(const struct bpvd_state *state, GError **error)
{
	if (bpvd_is_learning(state))
		return g_array_copy(state->examples);
	if (state->model && state->model->examples && !state->model->adapted)
		return g_array_copy(state->model->examples);
	g_set_error(error, BPV_ERROR, 0,
		    "the boots that %s's model was made of are not here; import its recordings",
		    state->name);
	return NULL;
}

/* The same, unless the device is being updated. */
static GArray *copy_settled_examples(const struct bpvd_state *state, GError **error)
{
	return bpvd_check_not_updating(state, error) ? copy_examples(state, error) : NULL;
}

/* As copy_examples(), for a change that an imported model can take too. Its boots are then the unit's own. */
static GArray *copy_any_examples(const struct bpvd_state *state, GError **error)
{
	const struct bpvd_model *model = state->model;

	if (!bpvd_model_is_imported(model) || !bpv_can_adapt(model->trained))
		return copy_examples(state, error);
	if (bpvd_is_tightening(state))
		return g_array_copy(state->examples);
	return model->examples ? g_array_copy(model->examples) : bpvd_examples_new();
}

static bool check_among(const GArray *examples, char *const *ids, GError **error)
{
	for (; *ids; ids++)
		if (!bpvd_examples_find(examples, *ids))
			return bpv_fail(error, "boot %s is not a training boot", *ids);
	return true;
}

static char *join_ids(char *const *ids)
{
	g_autofree char *list = g_strjoinv(" ", (char **)ids);

	return g_strdup_printf("%s %s", ids[0] && ids[1] ? "boots" : "boot", list);
}

static struct bpvd_training *request(struct bpvd_step *step, GArray *examples, char *change)
{
	const struct bpvd_state *state = &step->state;
	struct bpvd_training *training =
		bpvd_request_training(step, BPVD_TRAIN_REPLACEMENT, examples, change);

	training->model->adapted = bpvd_model_is_imported(state->model);
	training->refine_threshold = bpvd_is_learning(state);
	training->model->dated_modes = state->model && state->model->dated_modes;
	training->model->provisional =
		bpvd_is_learning(state) && examples->len < state->settings->boots;
	return training;
}

/* A boot without a mode would join the closest one that is named. So name what there is. */
static void pin_modes(GArray *examples)
{
	for (size_t i = 0; i < examples->len; i++) {
		struct bpvd_example *example = bpvd_example_at(examples, i);

		if (!*example->mode)
			bpvd_set_text(example->mode, example->joined);
	}
}

static void mark_good(struct bpvd_step *step, struct bpvd_model *by, GArray *examples,
		      char *const *ids, const char *mode, const char *verb)
{
	g_autofree char *text = join_ids(ids);
	char *change =
		g_strdup_printf("%s %s%s%s", verb, text, mode ? " into the mode " : "", mode ?: "");
	g_autoptr(bpvd_model) draft = NULL;

	if (mode)
		pin_modes(examples);
	for (; *ids; ids++) {
		struct bpvd_example *example =
			bpvd_examples_find(examples, *ids) ?: bpvd_examples_add(examples, *ids);

		example->accepted = true;
		example->candidate = false;
		if (mode)
			bpvd_set_text(example->mode, mode);
		bpvd_retain(step, *ids, true);
	}
	if (by != step->state.model) {
		struct bpvd_training *training =
			bpvd_request_training(step, BPVD_TRAIN_ADOPTED, examples, change);

		training->earlier = bpvd_model_ref(by);
		training->model->adapted = true;
		return;
	}
	if (examples->len >= BPV_MIN_TRAINING_BOOTS || bpvd_model_is_imported(step->state.model)) {
		request(step, examples, change);
		return;
	}
	draft = bpvd_draft_model(step, change);
	draft->examples = g_array_ref(examples);
	bpvd_audit_model(step, draft);
	g_array_unref(step->state.examples);
	step->state.examples = g_array_copy(examples);
}

static double coarse_deviation(const float *points, size_t count)
{
	size_t step = MAX(count / FLAT_PARTS, 1), parts = MIN(count / step, FLAT_PARTS);
	float levels[FLAT_PARTS];

	for (size_t i = 0; i < parts; i++)
		levels[i] = bpv_mean(points + i * step, step);
	return parts > 2 ? bpv_deviation(levels + 1, parts - 1) : NAN;
}

/* A warm boot that skips a stage is done early too, but it ends at the usual level. */
static bool is_hang(const struct bpv_model *model, const struct bpv_boot *boot,
		    const struct bpv_verdict *verdict, const float *points)
{
	size_t count = MAX(model->points / FLAT_PARTS, 1), from = model->points - count;
	double usual = bpv_mean(model->modes[MAX(verdict->mode, 0)].mean + from, count);

	return bpvd_has_finding(verdict, "hang") &&
	       !(boot->trigger == BPV_TRIGGER_WARM &&
		 fabs(bpv_mean(points + from, count) / usual - 1) < SAME_LEVEL_SHARE);
}

/* A new phrase for why no one can want @boot to pass, or NULL. */
static char *find_objection(const struct bpvd_step *step, const struct bpvd_model *by,
			    const struct bpv_boot *boot)
{
	const struct bpv_model *model;
	g_autofree float *points = NULL;
	struct bpvd_judgement judgement;

	if (bpvd_judge_retired(step, boot, &judgement))
		return g_strdup_printf(
			"matches retired firmware %s, which would then pass as the new",
			judgement.rollback_to ?: judgement.firmware);
	if (!by || !bpvd_judge_by(by, "", boot, &judgement) ||
	    judgement.verdict.result == BPV_NOMINAL)
		return NULL;
	model = by->trained;
	points = g_new(float, model->points);
	bpv_points(model, boot, model->resolution_s, BPV_KEEP_IMPULSES, points, model->points);
	if (coarse_deviation(points, model->points) <
	    FLAT_SHARE * coarse_deviation(model->modes[0].mean, model->points))
		return g_strdup("is a start with no boot: its draw never changes");
	if (is_hang(model, boot, &judgement.verdict, points))
		return g_strdup("is a hang: it stops before it has booted");
	return NULL;
}

/* The model that is to take @boot: the awaited release's if that is the closer. */
static struct bpvd_model *model_for(const struct bpvd_step *step, const struct bpv_boot *boot)
{
	const struct bpvd_state *state = &step->state;
	struct bpvd_judgement judgement;

	return bpvd_awaits_release(state) && bpvd_judge_valid(step, boot, &judgement) &&
			       judgement.by == state->update.model ?
		       state->update.model :
		       state->model;
}

bool bpvd_on_accept(struct bpvd_step *step, char *const *ids, struct bpv_boot *const *boots,
		    const char *mode, bool force, GError **error)
{
	const struct bpvd_state *state = &step->state;
	struct bpvd_model *by = model_for(step, *boots);
	g_autoptr(GArray) examples = NULL;

	if (!bpvd_awaits_release(state) && !bpvd_check_not_updating(state, error))
		return false;
	examples = by == state->model ? copy_any_examples(state, error) : bpvd_examples_new();
	if (!examples || (mode && !bpv_name_check(mode, error)))
		return false;
	for (size_t i = 0; ids[i]; i++) {
		g_autofree char *objection = force ? NULL : find_objection(step, by, boots[i]);

		if (i && model_for(step, boots[i]) != by)
			return bpv_fail(error, "boots %s and %s are of different firmware", *ids,
					ids[i]);
		if (objection)
			return bpv_fail(
				error,
				"boot %s %s. `bpv ack` closes its alarm; --force accepts it all the same",
				ids[i], objection);
	}
	mark_good(step, by, examples, ids, mode, force ? "accepted by force" : "accepted");
	return true;
}

bool bpvd_on_split(struct bpvd_step *step, char *const *ids, const char *mode, GError **error)
{
	g_autoptr(GArray) examples = copy_settled_examples(&step->state, error);

	if (!examples || !check_among(examples, ids, error) || !bpv_name_check(mode, error))
		return false;
	mark_good(step, step->state.model, examples, ids, mode, "moved");
	return true;
}

bool bpvd_on_retrain(struct bpvd_step *step, char *const *without, bool merge, bool dated_modes,
		     GError **error)
{
	g_autoptr(GArray) examples = copy_settled_examples(&step->state, error);
	g_autofree char *text = *without ? join_ids(without) : NULL;
	struct bpvd_training *training;

	if (!examples || !check_among(examples, without, error))
		return false;
	for (size_t i = examples->len; i--;) {
		if (g_strv_contains((const char *const *)without,
				    bpvd_example_at(examples, i)->boot))
			g_array_remove_index(examples, i);
		else if (merge)
			*bpvd_example_at(examples, i)->mode = '\0';
	}
	training =
		request(step, examples,
			g_strdup_printf("retrained%s%s%s%s", text ? " without " : "", text ?: "",
					merge ? ", undoing the split into modes" : "",
					dated_modes ? ", allowing modes that split by date" : ""));
	training->model->dated_modes |= dated_modes;
	return true;
}

/* Compares the levels in all, and lets the detector, which knows of stages, correct that. */
static double fit_mode(const struct bpv_model *model, const struct bpv_mode *mode,
		       const struct bpv_boot *boot, struct bpvd_scale *change)
{
	g_autoptr(bpv_boot) before = bpv_boot_copy(boot);
	g_autofree float *points = g_new(float, model->points);
	double sum = 0, expected = 0, off = bpv_off_level(model, boot);
	struct bpv_verdict verdict;

	bpv_points(model, boot, model->resolution_s, BPV_REMOVE_IMPULSES, points, model->points);
	for (size_t i = 0; i < model->points; i++) {
		sum += isnan(points[i]) ? 0 : points[i];
		expected += isnan(points[i]) ? 0 : mode->mean[i];
	}
	if (!(sum > 0 && expected > 0))
		return NAN;
	change->gain = sum / expected;
	change->offset = off - change->gain * model->off_level;

	bpvd_scale_boot(before, bpvd_scale_invert(*change));
	bpv_judge(model, before, &verdict);
	change->gain *= verdict.gain;
	change->offset = off - change->gain * model->off_level;
	return verdict.score;
}

static bool fit_change(const struct bpv_model *model, const struct bpv_boot *boot,
		       struct bpvd_scale *best, GError **error)
{
	double best_score = INFINITY;

	for (size_t i = 0; i < model->mode_count; i++) {
		struct bpvd_scale change = BPVD_SAME_SCALE;
		double score = fit_mode(model, &model->modes[i], boot, &change);

		if (score < best_score) {
			best_score = score;
			*best = change;
		}
	}
	return isfinite(best_score) ||
	       bpv_fail(error, "boot %s cannot be compared with the model", boot->name);
}

bool bpvd_on_rebase(struct bpvd_step *step, const char *id, const struct bpv_boot *boot,
		    GError **error)
{
	const struct bpvd_state *state = &step->state;
	const struct bpv_model *model = bpvd_model_in_use(state);
	g_autoptr(GArray) examples =
		bpvd_check_not_updating(state, error) ? copy_any_examples(state, error) : NULL;
	struct bpvd_scale change = BPVD_SAME_SCALE;
	struct bpvd_training *training;

	if (!examples)
		return false;
	if (!model)
		return bpv_fail(error, "a rebase needs a model");
	if (!fit_change(model, boot, &change, error))
		return false;
	for (size_t i = 0; i < examples->len; i++)
		bpvd_example_at(examples, i)->scale =
			bpvd_scale_chain(bpvd_example_at(examples, i)->scale, change);
	training = request(step, examples,
			   g_strdup_printf("rebased the model on boot %s: gain %.3f, offset %.3g",
					   id, change.gain, change.offset));
	bpvd_set_text(training->model->rebased_on, id);
	training->model->scale = bpvd_scale_chain(state->scale, change);
	if (isnan(state->settings->threshold)) {
		struct bpv_extraction *extraction = &training->extraction;

		extraction->threshold = bpvd_scale_apply(change, extraction->threshold);
		extraction->rearm = bpvd_scale_apply(change, extraction->rearm);
	}
	return true;
}
