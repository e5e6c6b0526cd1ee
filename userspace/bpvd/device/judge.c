// SPDX-License-Identifier: GPL-2.0 OR MIT
#include "device/judge.h"

#include <math.h>

#include "model/adapt.h"

bool bpvd_judge_by(const struct bpvd_model *model, const char *firmware,
		   const struct bpv_boot *boot, struct bpvd_judgement *judgement)
{
	*judgement = (struct bpvd_judgement){ .by = model, .firmware = bpvd_or_null(firmware) };
	if (!bpvd_model_is_usable(model))
		return false;
	bpv_judge(model->trained, boot, &judgement->verdict);
	return true;
}

/* The sensor may have been rebased since the firmware was retired, so undo that first. */
static bool judge_by_retired(const struct bpvd_state *state, const struct bpvd_retired *retired,
			     const struct bpv_boot *boot, struct bpvd_judgement *judgement)
{
	g_autoptr(bpv_boot) copy = bpv_boot_copy(boot);

	bpvd_scale_boot(copy,
			bpvd_scale_chain(bpvd_scale_invert(state->scale), retired->model->scale));
	return bpvd_judge_by(retired->model, retired->firmware, copy, judgement);
}

/* The first retired firmware under which @boot is nominal, or NULL. */
static const struct bpvd_retired *find_retired(const struct bpvd_state *state,
					       const struct bpv_boot *boot,
					       struct bpvd_judgement *match)
{
	for (size_t i = 0; i < BPVD_MAX_RETIRED && state->retired[i].model; i++)
		if (judge_by_retired(state, &state->retired[i], boot, match) &&
		    match->verdict.result == BPV_NOMINAL)
			return &state->retired[i];
	return NULL;
}

/* Only an anomalous verdict's findings are worth quoting. */
static void make_rollback(struct bpvd_judgement *judgement, const struct bpvd_retired *retired)
{
	if (judgement->verdict.result != BPV_ANOMALOUS)
		*judgement = (struct bpvd_judgement){
			.verdict = { .result = BPV_ANOMALOUS, .score = NAN, .mode = -1 },
		};
	judgement->rollback_to = retired->firmware;
}

static void excuse_other_unit(const struct bpv_model *model, const struct bpv_boot *boot,
			      struct bpv_verdict *verdict)
{
	if (verdict->result != BPV_ANOMALOUS || !bpv_fits_as_type(model, boot))
		return;
	*verdict = (struct bpv_verdict){
		.score = NAN, .mode = verdict->mode, .unlearned = true, .gain = 1
	};
	bpv_verdict_add(
		verdict, "other_unit", 0, bpv_model_length_s(model), 0,
		"differs as another unit would, which needs a model from `bpv train --type`");
}

/* The old firmware keeps a tie, so a unit moves on only with evidence. */
static void consider_release(const struct bpvd_update *update, const struct bpv_boot *boot,
			     struct bpvd_judgement *judgement)
{
	const struct bpv_verdict *old = &judgement->verdict;
	struct bpvd_judgement next;
	bool better;

	if (!bpvd_judge_by(update->model, update->firmware, boot, &next))
		return;
	if (next.verdict.result == BPV_NOMINAL)
		better = old->result != BPV_NOMINAL;
	else if (judgement->rollback_to && !g_str_equal(judgement->rollback_to, update->firmware))
		better = false;
	else
		better = old->result == BPV_ANOMALOUS && (next.verdict.result == BPV_INCONCLUSIVE ||
							  next.verdict.score < old->score);
	if (better)
		*judgement = next;
	else if (next.verdict.result == old->result &&
		 (old->result == BPV_NOMINAL || (old->unlearned && next.verdict.unlearned)))
		judgement->or_else = update->firmware;
}

static bool judge_as_before(const struct bpvd_step *step, const struct bpv_boot *boot,
			    struct bpvd_judgement *judgement)
{
	const struct bpvd_state *state = &step->state;
	const struct bpv_verdict *verdict = &judgement->verdict;
	const struct bpvd_retired *retired;
	struct bpvd_judgement other;

	if (!bpvd_judge_by(state->model, state->firmware, boot, judgement))
		return false;
	if (state->unproven)
		excuse_other_unit(state->model->trained, boot, &judgement->verdict);
	for (size_t i = 0; i < BPVD_MAX_RETIRED && verdict->result != BPV_NOMINAL; i++) {
		retired = &state->retired[i];
		if (retired->model && !bpvd_has_passed(retired->valid_until, step->now) &&
		    judge_by_retired(state, retired, boot, &other) &&
		    other.verdict.result != BPV_ANOMALOUS)
			*judgement = other;
	}
	if (verdict->result != BPV_ANOMALOUS && !verdict->unlearned)
		return true;
	retired = find_retired(state, boot, &other);
	if (retired)
		make_rollback(judgement, retired);
	return true;
}

bool bpvd_judge_valid(const struct bpvd_step *step, const struct bpv_boot *boot,
		      struct bpvd_judgement *judgement)
{
	if (!judge_as_before(step, boot, judgement))
		return false;
	if (bpvd_awaits_release(&step->state))
		consider_release(&step->state.update, boot, judgement);
	return true;
}

bool bpvd_judge_retired(const struct bpvd_step *step, const struct bpv_boot *boot,
			struct bpvd_judgement *judgement)
{
	const struct bpvd_state *state = &step->state;
	struct bpvd_judgement match;
	const struct bpvd_retired *retired = find_retired(state, boot, &match);

	/* Firmwares that look alike must not keep the device from learning. */
	if (!retired || (bpvd_judge_by(state->last_full, state->firmware, boot, judgement) &&
			 judgement->verdict.result == BPV_NOMINAL))
		return false;
	if (bpvd_has_passed(retired->valid_until, step->now))
		make_rollback(judgement, retired);
	else
		*judgement = match;
	return true;
}

bool bpvd_has_finding(const struct bpv_verdict *verdict, const char *kind)
{
	for (size_t i = 0; i < verdict->finding_count; i++)
		if (g_str_equal(verdict->findings[i].kind, kind))
			return true;
	return false;
}

char *bpvd_judgement_reason(const struct bpvd_judgement *judgement)
{
	g_autofree char *findings = bpv_verdict_reason(&judgement->verdict);

	if (!judgement->rollback_to)
		return g_steal_pointer(&findings);
	return g_strdup_printf("matches retired firmware %s%s%s", judgement->rollback_to,
			       *findings ? "; " : "", findings);
}

void bpvd_describe_judgement(json_t *fields, const struct bpvd_judgement *judgement)
{
	g_autofree char *reason = bpvd_judgement_reason(judgement);
	const struct bpvd_model *by = judgement->by;

	json_object_update_new(fields,
			       bpv_verdict_to_json(&judgement->verdict, by ? by->trained : NULL));
	json_object_update_new(fields, json_pack("{so ss*}", "reason", bpv_json_text(reason),
						 "retired_firmware", judgement->rollback_to));
	if (by)
		json_object_update_new(fields,
				       json_pack("{sI ss? sb si}", "model", (json_int_t)by->number,
						 "firmware", judgement->firmware, "provisional",
						 by->provisional, "threshold", 1));
}

static json_t *emit_verdict(struct bpvd_step *step, const struct bpvd_judgement *judgement)
{
	static const enum bpv_event_code codes[] = {
		[BPV_INCONCLUSIVE] = BPV_EVENT_BOOT_INCONCLUSIVE,
		[BPV_NOMINAL] = BPV_EVENT_BOOT_NOMINAL,
		[BPV_ANOMALOUS] = BPV_EVENT_BOOT_ANOMALOUS,
	};
	const struct bpv_verdict *verdict = &judgement->verdict;
	g_autofree char *reason = bpv_verdict_reason(verdict);
	g_autoptr(GString) text = g_string_new(bpv_result_name(verdict->result));
	bool named =
		judgement->firmware && (verdict->result == BPV_NOMINAL ||
					(verdict->unlearned && bpvd_awaits_release(&step->state)));

	if (verdict->result != BPV_INCONCLUSIVE)
		g_string_append_printf(text, " (score %.2f%s)", verdict->score,
				       judgement->by->provisional ? ", provisional model" : "");
	if (named)
		g_string_append_printf(text, ": firmware %s", judgement->firmware);
	if (*reason)
		g_string_append_printf(text, "%s %s", named ? ";" : ":", reason);
	if (judgement->or_else)
		g_string_append_printf(
			text, "; it fits firmware %s too: if that is installed, `bpv confirm`",
			judgement->or_else);
	return bpvd_emit(step, codes[verdict->result], "%s", text->str);
}

json_t *bpvd_emit_judgement(struct bpvd_step *step, const struct bpvd_judgement *judgement)
{
	json_t *fields = judgement->rollback_to ?
				 bpvd_emit(step, BPV_EVENT_BOOT_ROLLBACK,
					   "anomalous: matches retired firmware %s",
					   judgement->rollback_to) :
				 emit_verdict(step, judgement);

	bpvd_describe_judgement(fields, judgement);
	/* The firmware is good, and its supply or sensor needs looking at. */
	if (judgement->verdict.result == BPV_NOMINAL &&
	    (bpvd_has_finding(&judgement->verdict, "gain") ||
	     bpvd_has_finding(&judgement->verdict, "offset")))
		json_object_set_new(fields, "severity", json_string("warning"));
	return fields;
}
