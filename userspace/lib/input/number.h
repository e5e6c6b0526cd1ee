/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* Numbers as instruments and spreadsheets spell them. */
#ifndef BPV_INPUT_NUMBER_H
#define BPV_INPUT_NUMBER_H

#include <math.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

#include <glib.h>

#define BPV_EXACT_POWERS 23
extern const double bpv_powers_of_ten[BPV_EXACT_POWERS];

/* The digits that always fit in 64 bits. */
#define BPV_MANTISSA_DIGITS 19

static inline const char *bpv_scan_digits(const char *text, uint64_t *number)
{
	uint64_t sum = *number;

	for (uint64_t digit; (digit = (uint8_t)*text - (uint64_t)'0') < 10; text++)
		sum = sum * 10 + digit;
	*number = sum;
	return text;
}

/* Of 8 digits, the first in the lowest byte. It sums neighbours into 2, 4 and 8 digits. */
static inline uint64_t bpv_sum_digits(uint64_t digits)
{
	digits = (digits * (1 + (10 << 8)) >> 8) & 0x00ff00ff00ff00ff;
	digits = (digits * (1 + (100 << 16)) >> 16) & 0x0000ffff0000ffff;
	return digits * (1 + (10000ULL << 32)) >> 32;
}

/* The same without a branch for each digit, where 8 bytes may be read from their end on. */
static inline const char *bpv_scan_padded_digits(const char *text, uint64_t *number)
{
	static const uint64_t powers[] = { 1, 10, 100, 1000, 10000, 100000, 1000000, 10000000 };
	const uint64_t ones = 0x0101010101010101;
	uint64_t digits, others;
	size_t count;

	for (;; text += sizeof(digits)) {
		memcpy(&digits, text, sizeof(digits));
		digits = GUINT64_FROM_LE(digits) ^ '0' * ones;
		others = ((digits + (0x80 - 10) * ones) | digits) & 0x80 * ones;
		if (G_LIKELY(others))
			break;
		*number = *number * 100000000 + bpv_sum_digits(digits);
	}
	/* The lowest bit of @others is the highest of the byte after the digits. */
	count = __builtin_ctzll(others);
	*number = *number * powers[count / 8] + bpv_sum_digits(digits << 8 << (63 - count));
	return text + count / 8;
}

/*
 * Reads a plain number with that decimal @point, and returns its end. It is several times as fast
 * as strtod(), and as exact up to 15 digits. NULL if there is none, or it needs bpv_parse_number().
 * It is faster if @text is @padded with 8 bytes after its end.
 */
static inline const char *bpv_scan_number(const char *text, char point, bool padded, double *value)
{
	const char *start = text, *end;
	uint64_t mantissa = 0;
	size_t digits, decimals = 0;

	if (G_UNLIKELY(*text < '0'))
		start += *text == '-' || *text == '+';
	end = bpv_scan_digits(start, &mantissa);
	digits = end - start;
	if (G_LIKELY(*end == point)) {
		start = end + 1;
		end = padded ? bpv_scan_padded_digits(start, &mantissa) :
			       bpv_scan_digits(start, &mantissa);
		decimals = end - start;
	}
	if (G_UNLIKELY(digits + decimals - 1 >= BPV_MANTISSA_DIGITS))
		return NULL;
	if (G_UNLIKELY((*end | ' ') == 'e')) {
		bool small = end[1] == '-';
		uint64_t power = 0;
		long exponent;

		start = end + 1 + (small || end[1] == '+');
		end = bpv_scan_digits(start, &power);
		if (end == start || end - start > 3)
			return NULL;
		exponent = (small ? -(long)power : (long)power) - (long)decimals;
		if (labs(exponent) >= BPV_EXACT_POWERS)
			return NULL;
		*value = exponent <= 0 ? mantissa / bpv_powers_of_ten[-exponent] :
					 mantissa * bpv_powers_of_ten[exponent];
	} else {
		*value = mantissa / bpv_powers_of_ten[decimals];
	}
	*value = *text == '-' ? -*value : *value;
	return end;
}

/* Reads any number, also with its thousands in groups. Returns its end, or NULL. */
const char *bpv_parse_number(const char *text, char point, double *value);

#endif
