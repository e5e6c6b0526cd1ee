// SPDX-License-Identifier: GPL-2.0 OR MIT
#include "model/places.h"

#include <math.h>
#include <string.h>

#include "core/error.h"
#include "model/judge.h"

/* A line seldom comes just at its stage's step. It may be off by the lesser of these shares. */
#define SLACK_OF_FINDING 0.1
#define SLACK_OF_BOOT 0.01
/* A finding that spans more of the boot than this is in no one place. */
#define WHOLE_SHARE 0.95
/* Few devices are silent for more of their boot than this. */
#define SILENT_SHARE 0.1

static struct bpv_place *place_at(const GArray *places, size_t index)
{
	return &g_array_index(places, struct bpv_place, index);
}

GArray *bpv_places_new(void)
{
	return g_array_new(FALSE, FALSE, sizeof(struct bpv_place));
}

json_t *bpv_places_to_json(const GArray *places)
{
	json_t *json = json_array();

	for (size_t i = 0; i < places->len; i++)
		json_array_append_new(json,
				      json_pack("{sf ss}", "time_s", place_at(places, i)->time_s,
						"name", place_at(places, i)->name));
	return json;
}

static bool is_printable(const char *text)
{
	for (; *text; text = g_utf8_next_char(text))
		if (!g_unichar_isprint(g_utf8_get_char(text)))
			return false;
	return true;
}

GArray *bpv_places_from_json(const json_t *json, GError **error)
{
	g_autoptr(GArray) places = bpv_places_new();

	for (size_t i = 0; i < json_array_size(json); i++) {
		struct bpv_place place = { 0 };
		const char *name;

		if (json_unpack(json_array_get(json, i), "{sF ss !}", "time_s", &place.time_s,
				"name", &name) ||
		    g_strlcpy(place.name, name, sizeof(place.name)) >= sizeof(place.name) ||
		    !is_printable(name) || (i && place.time_s < place_at(places, i - 1)->time_s))
			break;
		g_array_append_val(places, place);
	}
	if (places->len && places->len == json_array_size(json))
		return g_steal_pointer(&places);
	g_set_error(error, BPV_ERROR, 0, "its places are not valid");
	return NULL;
}

/* New lags of @boot behind the named mode. The last one holds where the boot was not seen. */
static float *find_lags(const struct bpv_model *model, const struct bpv_boot *boot)
{
	g_autofree float *curve = g_new(float, model->points);
	float *lags_s = g_new0(float, model->points);

	if (boot)
		bpv_align(model, model->named_mode, boot, curve, lags_s);
	for (size_t i = 0; i < model->points; i++)
		if (isnan(lags_s[i]))
			lags_s[i] = i ? lags_s[i - 1] : 0;
	return lags_s;
}

static size_t point_at(const struct bpv_model *model, double time_s)
{
	return CLAMP(time_s / model->resolution_s, 0, model->points - 1);
}

static double in_boot_s(const struct bpv_model *model, const float *lags_s, double time_s)
{
	return time_s + lags_s[point_at(model, time_s)];
}

/* Of the @lines in one point, the last is what the device went on to do. @boot may be NULL. */
static void take_lines(struct bpv_model *model, const GArray *lines, int mode,
		       const struct bpv_boot *boot)
{
	double step_s = model->resolution_s;
	g_autofree float *lags_s = NULL;
	size_t point = 0, taken = SIZE_MAX;

	model->named_mode = mode;
	model->places = bpv_places_new();
	lags_s = find_lags(model, boot);
	for (size_t i = 0; i < lines->len; i++) {
		struct bpv_place place = *place_at(lines, i);

		if (place.time_s < 0)
			continue;
		while (point < model->points &&
		       (point + 1) * step_s + lags_s[point] <= place.time_s)
			point++;
		if (point == model->points)
			break;
		place.time_s = fmax(place.time_s - lags_s[point], point * step_s);
		g_array_set_size(model->places, model->places->len + (point != taken));
		*place_at(model->places, model->places->len - 1) = place;
		taken = point;
	}
	if (!model->places->len)
		g_clear_pointer(&model->places, g_array_unref);
}

static int largest_mode(const struct bpv_model *model)
{
	size_t largest = 0;

	for (size_t m = 1; m < model->mode_count; m++)
		if (model->modes[m].boots > model->modes[largest].boots)
			largest = m;
	return largest;
}

static bool take_log(struct bpv_model *model, const struct bpv_example *examples,
		     const GArray *lines, struct bpv_training *training, GError **error)
{
	double length_s = bpv_model_length_s(model);
	const struct bpv_boot *logged = NULL;
	int mode = largest_mode(model);
	const struct bpv_place *first;

	for (size_t i = 0; i < training->count && !logged; i++) {
		if (!examples[i].logged)
			continue;
		logged = examples[i].boot;
		mode = training->outcomes[i].mode;
	}
	if (logged && mode == BPV_LEFT_OUT)
		return bpv_fail(error, "the log is of %s, which was left out; give a good boot's",
				logged->name);
	take_lines(model, lines, mode, logged);
	if (!model->places)
		return bpv_fail(
			error,
			"the log runs from %.12g to %.12g s, and no line is in the boot's %.3g s. "
			"Give its time at power-on with --log-edge",
			place_at(lines, 0)->time_s, place_at(lines, lines->len - 1)->time_s,
			length_s);
	first = place_at(model->places, 0);
	bpv_training_note(training,
			  "The log, taken for that of %s, names %u places, from '%s' at %.2f s.%s",
			  logged ? logged->name : "a usual boot", model->places->len, first->name,
			  first->time_s,
			  first->time_s > SILENT_SHARE * length_s ?
				  " If it began before power-on, give --log-edge." :
				  "");
	return true;
}

/* After a rebase, the boots differ from the earlier model's in gain or offset alone. */
static bool is_named_boot(const struct bpv_model *model, const struct bpv_boot *boot)
{
	struct bpv_verdict verdict;

	bpv_judge(model, boot, &verdict);
	return verdict.mode == model->named_mode && boot->trigger == BPV_TRIGGER_EDGE &&
	       (verdict.result == BPV_NOMINAL ||
		(verdict.result == BPV_ANOMALOUS &&
		 (g_str_equal(verdict.findings[0].kind, "gain") ||
		  g_str_equal(verdict.findings[0].kind, "offset"))));
}

/* A boot that both models know leads from the time of one to that of the other. */
static void inherit(struct bpv_model *model, const struct bpv_example *examples,
		    const struct bpv_model *earlier, struct bpv_training *training)
{
	for (size_t b = 0; b < training->count; b++) {
		const struct bpv_boot *boot = examples[b].boot;
		g_autofree float *lags_s = NULL;
		g_autoptr(GArray) lines = NULL;

		if (training->outcomes[b].mode == BPV_LEFT_OUT || !is_named_boot(earlier, boot))
			continue;
		lags_s = find_lags(earlier, boot);
		lines = g_array_copy(earlier->places);
		for (size_t i = 0; i < lines->len; i++)
			place_at(lines, i)->time_s =
				fmax(in_boot_s(earlier, lags_s, place_at(lines, i)->time_s), 0);
		take_lines(model, lines, training->outcomes[b].mode, boot);
		return;
	}
	bpv_training_note(training, "No boot is like the one whose log named the places, so "
				    "findings no longer name them.");
}

bool bpv_learn_places(struct bpv_model *model, const struct bpv_example *examples,
		      const struct bpv_train_options *options, struct bpv_training *training,
		      GError **error)
{
	if (options->log)
		return take_log(model, examples, options->log, training, error);
	if (options->earlier && options->earlier->places)
		inherit(model, examples, options->earlier, training);
	return true;
}

/* How many of the places the boot has passed by @time_s. */
static size_t count_passed(const struct bpv_model *model, const float *lags_s, double time_s)
{
	size_t count = 0;

	while (count < model->places->len &&
	       in_boot_s(model, lags_s, place_at(model->places, count)->time_s) <= time_s)
		count++;
	return count;
}

/* One that spans several places is given both its ends, for the change may be in any of them. */
static void name_finding(const struct bpv_model *model, const float *lags_s,
			 struct bpv_finding *finding)
{
	double span_s = finding->to_s - finding->from_s, length_s = bpv_model_length_s(model);
	double slack_s = fmax(fmin(SLACK_OF_FINDING * span_s, SLACK_OF_BOOT * length_s),
			      model->resolution_s);
	size_t first = count_passed(model, lags_s, finding->from_s + slack_s);
	size_t next = MAX(count_passed(model, lags_s, finding->to_s - slack_s), first);
	g_autoptr(GString) text = g_string_new(finding->text);

	if (!(finding->score > 0) || span_s > WHOLE_SHARE * length_s)
		return;
	if (first) {
		finding->after = place_at(model->places, first - 1)->name;
		g_string_append_printf(text, ", after '%s'", finding->after);
	}
	if ((next > first || !first) && next < model->places->len) {
		finding->before = place_at(model->places, next)->name;
		g_string_append_printf(text, "%s before '%s'", first ? " and" : ",",
				       finding->before);
	}
	g_strlcpy(finding->text, text->str, sizeof(finding->text));
}

void bpv_name_findings(const struct bpv_model *model, const struct bpv_boot *boot,
		       struct bpv_verdict *verdict)
{
	g_autofree float *lags_s = model->places ? find_lags(model, boot) : NULL;

	for (size_t i = 0; lags_s && i < verdict->finding_count; i++)
		name_finding(model, lags_s, &verdict->findings[i]);
}
