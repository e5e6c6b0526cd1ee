/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* What bpvd remembers of a device across restarts. It is stored with the events that change it. */
#ifndef BPVD_RECORD_H
#define BPVD_RECORD_H

#include <stdint.h>

#include "core/json.h"

/* What the device's latest boots say of it. These are stored. */
enum bpvd_trust {
	BPVD_UNVERIFIED,
	BPVD_VERIFIED,
	BPVD_ANOMALOUS,
};

/* Whether the rises at the present threshold are boots: see doubt.h. These are stored. */
enum bpvd_doubt {
	BPVD_NO_DOUBT,
	BPVD_CANDIDATES, /* they are collected, and may prove to be */
	BPVD_RESTLESS, /* they have not, and only the operator can say */
};

/* Times are Unix times. A json_t that is NULL is not there. */
struct bpvd_record {
	int64_t model; /* the number of the one in use, or 0 */
	bool provisional;
	int64_t last_full; /* the last one in use that was not provisional, or 0 */
	json_t *firmware; /* its name, if the operator gave one */
	json_t *scale; /* that of the last model in use: see scale.h */
	bool damaged; /* the record was lost: nothing is learned until the operator acts */
	json_t *levels; /* found before there is a model: threshold, rearm, inverted, off */
	json_t *examples; /* for the next model: boot, and perhaps mode, accepted, doubtful, gain */
	int64_t doubt; /* an enum bpvd_doubt */
	bool untried; /* there are examples that training has not seen */
	json_t *update; /* firmware, deadline, candidate (a model), passed (the old model) */
	json_t *retired; /* earlier firmware: model, firmware, valid_until */

	int64_t trust; /* an enum bpvd_trust */
	json_t *last; /* last_boot, last_boot_time and last_verdict */
	bool last_is_running; /* no boot can have been missed since */
	json_t *alarm; /* the early alarm whose boot has no final event yet */

	int64_t off_since_us; /* 0 unless the device is off */
	bool told_stays_off;
	bool too_slow; /* its samples are, for finding warm reboots */
	int64_t reminded_us;
	json_t *mark; /* the source's own: how far it has watched */
};

/* Empties @record and frees what it held. */
void bpvd_record_clear(struct bpvd_record *record);

/* Both copy. What @json lacks is empty. */
json_t *bpvd_record_to_json(const struct bpvd_record *record);
void bpvd_record_from_json(struct bpvd_record *record, const json_t *json);

/* Frees *@field, and gives it @value. */
static inline void bpvd_replace(json_t **field, json_t *value)
{
	json_decref(*field);
	*field = value;
}

#endif
