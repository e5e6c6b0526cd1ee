/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* Commands that put another model, or none, in the place of a device's. */
#ifndef BPVD_REPLACE_H
#define BPVD_REPLACE_H

#include "commands.h"

/* Starts learning from nothing. */
bpvd_command bpvd_relearn;

/* Goes back to the model of that "number", or else to the one before. */
bpvd_command bpvd_revert;

/* Stores the "samples" of one boot from a "file", for an import. */
bpvd_command bpvd_upload;

/* Takes a "model"; or trains on uploaded "boots" that were cut with "extraction". */
bpvd_command bpvd_import;

#endif
