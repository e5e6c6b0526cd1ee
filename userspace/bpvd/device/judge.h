/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* What a boot is, given all of a device's models. It changes nothing. */
#ifndef BPVD_DEVICE_JUDGE_H
#define BPVD_DEVICE_JUDGE_H

#include "device/step.h"

struct bpvd_judgement {
	struct bpv_verdict verdict;
	const struct bpvd_model *by; /* NULL if no model gave it */
	const char *firmware; /* that model's, or NULL */
	const char *or_else; /* the awaited release, if the boot fits that no less; or NULL */
	const char *rollback_to; /* the retired firmware that the boot matches, or NULL */
};

/* False if @model is damaged or NULL. */
bool bpvd_judge_by(const struct bpvd_model *model, const char *firmware,
		   const struct bpv_boot *boot, struct bpvd_judgement *judgement);

/*
 * The mildest verdict of the firmwares that the device may run, and whether it is a rollback.
 * False if there is no usable model.
 */
bool bpvd_judge_valid(const struct bpvd_step *step, const struct bpv_boot *boot,
		      struct bpvd_judgement *judgement);

/* While the device learns anew: false unless the boot is a retired firmware's, and no other's. */
bool bpvd_judge_retired(const struct bpvd_step *step, const struct bpv_boot *boot,
			struct bpvd_judgement *judgement);

bool bpvd_has_finding(const struct bpv_verdict *verdict, const char *kind);

/* A new phrase. */
char *bpvd_judgement_reason(const struct bpvd_judgement *judgement);

/* Emits the verdict. Returns the event's fields. */
json_t *bpvd_emit_judgement(struct bpvd_step *step, const struct bpvd_judgement *judgement);

/* Adds the verdict to the @fields of another event. */
void bpvd_describe_judgement(json_t *fields, const struct bpvd_judgement *judgement);

#endif
