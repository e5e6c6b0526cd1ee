/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* An alarm is an anomalous boot that no operator has yet acknowledged or accepted. */
#ifndef BPVD_DEVICE_ALARMS_H
#define BPVD_DEVICE_ALARMS_H

#include "device/step.h"

void bpvd_open_alarm(struct bpvd_step *step, const char *boot, int64_t time_us, const char *reason);

/* The last anomalous boot has been judged as a whole. Its alarm may be closed already. */
void bpvd_revise_alarm(struct bpvd_state *state, const char *reason);

/* The operator calls @boot good. Closes its alarm, if any, and notes that in the @audit entry. */
void bpvd_vouch_for(struct bpvd_step *step, const char *boot, json_t *audit);

#endif
