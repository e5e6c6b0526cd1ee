/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* Numbers as instruments and spreadsheets spell them. */
#ifndef BPV_INPUT_NUMBER_H
#define BPV_INPUT_NUMBER_H

#include <math.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

#include <glib.h>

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

/* The same without a branch for each digit, where 8 bytes may be read from @text on. */
static inline const char *bpv_scan_padded_digits(const char *text, uint64_t *number)
{
	static const uint64_t powers[] = { 1, 10, 100, 1000, 10000, 100000, 1000000, 10000000 };
	const uint64_t ones = 0x0101010101010101;
	uint64_t digits, others;
	unsigned int count;

	memcpy(&digits, text, sizeof(digits));
	digits = GUINT64_FROM_LE(digits) ^ '0' * ones;
	others = ((digits + (0x80 - 10) * ones) | digits) & 0x80 * ones;
	count = __builtin_ctzll(others | 1ULL << 63) / 8;
	/* Sums neighbours into 2, 4 and 8 digits, of which the first are zeros. */
	digits = digits << 8 << (56 - 8 * count);
	digits = (digits * (1 + (10 << 8)) >> 8) & 0x00ff00ff00ff00ff;
	digits = (digits * (1 + (100 << 16)) >> 16) & 0x0000ffff0000ffff;
	*number = *number * powers[count] + (digits * (1 + (10000ULL << 32)) >> 32);
	return others ? text + count : bpv_scan_digits(text + count, number);
}

/*
 * Reads a plain number with that decimal @point, and returns its end. It is several times as fast
 * as strtod(), and as exact up to 15 digits. NULL if there is none, or it needs bpv_parse_number().
 * It is faster if @text is @padded with 8 bytes after its end.
 */
static inline const char *bpv_scan_number(const char *text, char point, bool padded, double *value)
{
	bool negative = *text == '-';
	const char *start = text + (negative || *text == '+'), *end;
	uint64_t mantissa = 0;
	long digits, exponent = 0;

	end = bpv_scan_digits(start, &mantissa);
	digits = end - start;
	if (*end == point) {
		start = end + 1;
		end = padded ? bpv_scan_padded_digits(start, &mantissa) :
			       bpv_scan_digits(start, &mantissa);
		exponent = start - end;
		digits -= exponent;
	}
	if (G_UNLIKELY((*end | ' ') == 'e')) {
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
