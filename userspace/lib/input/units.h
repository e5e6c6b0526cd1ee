/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* What the words in a header say about a column. */
#ifndef BPV_INPUT_UNITS_H
#define BPV_INPUT_UNITS_H

#include "core/boot.h"

/* The first four are those of enum bpv_unit. */
enum bpv_dimension {
	BPV_NO_QUANTITY = BPV_UNIT_NONE,
	BPV_CURRENT = BPV_UNIT_AMPERE,
	BPV_VOLTAGE = BPV_UNIT_VOLT,
	BPV_POWER = BPV_UNIT_WATT,
	BPV_TIME,
	BPV_FREQUENCY,
};

struct bpv_measure {
	enum bpv_dimension quantity;
	double scale; /* to the SI unit */
};

#define BPV_NO_MEASURE ((struct bpv_measure){ BPV_NO_QUANTITY, 1 })

/* None unless it is a current, a voltage or a power. */
static inline enum bpv_unit bpv_measure_unit(struct bpv_measure measure)
{
	return measure.quantity < BPV_TIME ? (enum bpv_unit)measure.quantity : BPV_UNIT_NONE;
}

/* For text that is only a unit: "mA", "(ms)", "Amp DC", "kSa/s". */
struct bpv_measure bpv_parse_unit(const char *text);

/* The same for text that may be a name. There, "ADC" is a converter and not amperes DC. */
struct bpv_measure bpv_parse_header_unit(const char *text);

/* For a column's name: "Current (mA)", "time_s", but not "Channel A". */
struct bpv_measure bpv_unit_in_name(const char *name);

/* What a name means without a unit: "Timestamp" is a time, "I" a current. */
enum bpv_dimension bpv_quantity_in_name(const char *name);

/* By its unit, or else by its meaning. */
static inline enum bpv_dimension bpv_quantity_of_name(const char *name)
{
	return bpv_unit_in_name(name).quantity ?: bpv_quantity_in_name(name);
}

/* Whether @text, with only its letters and digits in lower case, is one of @words, "like this". */
bool bpv_is_one_of(const char *text, const char *words);

/* Whether @text is what programs write for a missing number: "NaN", "unavailable", "#DIV/0!". */
bool bpv_is_no_number(const char *text);

/* Reads a number that may be followed by its unit, and by nothing else. @value is not scaled. */
bool bpv_parse_amount(const char *text, char point, double *value, struct bpv_measure *measure);

#endif
