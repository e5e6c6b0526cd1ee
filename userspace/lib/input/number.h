/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* Numbers as instruments and spreadsheets spell them. */
#ifndef BPV_INPUT_NUMBER_H
#define BPV_INPUT_NUMBER_H

#include <math.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define BPV_EXACT_POWERS 23
extern const double bpv_powers_of_ten[BPV_EXACT_POWERS];

/* The digits that always fit in 64 bits. */
#define BPV_MANTISSA_DIGITS 19

static inline const char *bpv_scan_digits(const char *text, uint64_t *number)
{
	uint64_t sum = *number;

	for (unsigned int digit; (digit = *text - '0') < 10; text++)
		sum = sum * 10 + digit;
	*number = sum;
	return text;
}

/*
 * Reads a plain number with that decimal @point, and returns its end. It is several times as fast
 * as strtod(), and as exact up to 15 digits. NULL if there is none, or it needs bpv_parse_number().
 */
static inline const char *bpv_scan_number(const char *text, char point, double *value)
{
	bool negative = *text == '-';
	const char *start = text + (negative || *text == '+'), *end;
	uint64_t mantissa = 0;
	long digits, exponent = 0;

	end = bpv_scan_digits(start, &mantissa);
	digits = end - start;
	if (*end == point) {
		start = end + 1;
		end = bpv_scan_digits(start, &mantissa);
		exponent = start - end;
		digits -= exponent;
	}
	if ((*end | ' ') == 'e') {
		bool small = end[1] == '-';
		uint64_t power = 0;

		start = end + 1 + (small || end[1] == '+');
		end = bpv_scan_digits(start, &power);
		if (end == start || end - start > 3)
			return NULL;
		exponent += small ? -(long)power : (long)power;
	}
	if (!digits || digits > BPV_MANTISSA_DIGITS || exponent <= -BPV_EXACT_POWERS ||
	    exponent >= BPV_EXACT_POWERS)
		return NULL;
	*value = exponent <= 0 ? mantissa / bpv_powers_of_ten[-exponent] :
				 mantissa * bpv_powers_of_ten[exponent];
	*value = negative ? -*value : *value;
	return end;
}

/* Reads any number, also with its thousands in groups. Returns its end, or NULL. */
const char *bpv_parse_number(const char *text, char point, double *value);

#endif
