/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* Commands that train again on a model's own boots, with a change. */
#ifndef BPVD_RETRAIN_H
#define BPVD_RETRAIN_H

#include "commands.h"

/* "boots" are good; they may be given a "mode". */
bpvd_command bpvd_accept;

/* "boots" are the "mode". */
bpvd_command bpvd_split;

/* Without "boots"; perhaps to "merge" the operator's modes, or with "dated_modes". */
bpvd_command bpvd_retrain;

/* The one of "boots" is good, and shows the gain and offset that all will have from now on. */
bpvd_command bpvd_rebase;

#endif
