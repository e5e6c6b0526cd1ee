// SPDX-License-Identifier: GPL-2.0 OR MIT
/* A verdict's findings, and its forms for people and programs. */
#include "detect/verdict.h"

#include <math.h>

/* More would not be read in an alert; the findings hold the rest. */
#define REASON_FINDINGS 3

void bpv_verdict_add(struct bpv_verdict *verdict, const char *kind, double from_s, double to_s,
		     double score, const char *format, ...)
{
	struct bpv_finding *findings = verdict->findings;
	size_t place = verdict->finding_count;
	va_list arguments;

	while (place && findings[place - 1].score < score)
		place--;
	if (place == BPV_MAX_FINDINGS)
		return;
	verdict->finding_count = MIN(verdict->finding_count + 1, BPV_MAX_FINDINGS);
	for (size_t i = verdict->finding_count - 1; i > place; i--)
		findings[i] = findings[i - 1];
	findings[place] = (struct bpv_finding){ kind, from_s, to_s, score, .text = "" };
	va_start(arguments, format);
	g_vsnprintf(findings[place].text, sizeof(findings[place].text), format, arguments);
	va_end(arguments);
}

const char *bpv_result_name(enum bpv_result result)
{
	static const char *const names[] = {
		[BPV_INCONCLUSIVE] = "inconclusive",
		[BPV_NOMINAL] = "nominal",
		[BPV_ANOMALOUS] = "anomalous",
	};

	return names[result];
}

char *bpv_finding_describe(const struct bpv_finding *finding)
{
	double span_s = finding->to_s - finding->from_s;
	/* Enough decimals to tell the two ends apart. */
	int decimals = span_s >= 0.5 ? 1 : span_s >= 0.02 ? 2 : 3;

	if (span_s <= 0)
		return g_strdup_printf("at %.2f s: %s", finding->from_s, finding->text);
	return g_strdup_printf("%.*f to %.*f s: %s", decimals, finding->from_s, decimals,
			       finding->to_s, finding->text);
}

char *bpv_verdict_reason(const struct bpv_verdict *verdict)
{
	GString *reason = g_string_new(NULL);

	for (size_t i = 0; i < MIN(verdict->finding_count, REASON_FINDINGS); i++) {
		g_autofree char *text = bpv_finding_describe(&verdict->findings[i]);

		g_string_append_printf(reason, "%s%s", i ? "; " : "", text);
	}
	if (verdict->finding_count > REASON_FINDINGS)
		g_string_append_printf(reason, "; and %zu more",
				       verdict->finding_count - REASON_FINDINGS);
	return g_string_free(reason, FALSE);
}

static json_t *finding_to_json(const struct bpv_finding *finding)
{
	return json_pack("{ss so so so so ss* ss*}", "kind", finding->kind, "from_s",
			 bpv_json_number(finding->from_s), "to_s", bpv_json_number(finding->to_s),
			 "score", bpv_json_number(finding->score), "text",
			 bpv_json_text(finding->text), "after", finding->after, "before",
			 finding->before);
}

json_t *bpv_verdict_to_json(const struct bpv_verdict *verdict, const struct bpv_model *model)
{
	g_autofree char *reason = bpv_verdict_reason(verdict);
	const char *mode = model && verdict->mode >= 0 ? model->modes[verdict->mode].name : NULL;
	json_t *findings = json_array();

	for (size_t i = 0; i < verdict->finding_count; i++)
		json_array_append_new(findings, finding_to_json(&verdict->findings[i]));
	return json_pack("{ss so ss? so so}", "verdict", bpv_result_name(verdict->result), "score",
			 bpv_json_number(verdict->score), "mode", mode, "reason",
			 bpv_json_text(reason), "findings", findings);
}
