// SPDX-License-Identifier: GPL-2.0 OR MIT
/* What follows when training has ended. */
#include "device/learn.h"
#include "device/machine.h"
#include "device/models.h"
#include "device/update.h"
#include "device/upgrade.h"

void bpvd_on_trained(struct bpvd_step *step, const struct bpvd_training *training, ssize_t alike)
{
	struct bpvd_model *model = training->model;
	struct bpvd_state *state = &step->state;

	state->training = false;
	step->user = model->user;
	step->action = model->action;
	/* An operator gets the error as the command's answer. */
	if (training->error && training->purpose != BPVD_TRAIN_UPGRADE) {
		if (training->purpose == BPVD_TRAIN_FIRST || training->purpose == BPVD_TRAIN_UPDATE)
			bpvd_training_failed(step, training->error->message);
		return;
	}
	switch (training->purpose) {
	case BPVD_TRAIN_FIRST:
		bpvd_add_model(step, model);
		bpvd_use_model(step, model);
		break;
	case BPVD_TRAIN_UPDATE:
		bpvd_add_update_model(step, model);
		bpvd_propose_update(step, alike);
		break;
	case BPVD_TRAIN_CONFIRMED:
		bpvd_add_update_model(step, model);
		bpvd_switch_firmware(step, training->grace_s, alike);
		break;
	case BPVD_TRAIN_ADOPTED:
		bpvd_audit_model(step, model);
		bpvd_add_update_model(step, model);
		bpvd_finish_release(step);
		break;
	case BPVD_TRAIN_UPGRADE:
		bpvd_finish_upgrade(step, training);
		break;
	case BPVD_TRAIN_REPLACEMENT:
		bpvd_audit_model(step, model);
		bpvd_add_model(step, model);
		bpvd_use_model(step, model);
		/* A new sensor has another noise. */
		if (*model->rebased_on)
			state->sensor.repeat_on_s = state->sensor.repeat_off_s = 0;
		break;
	}
}
