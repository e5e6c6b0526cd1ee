// SPDX-License-Identifier: GPL-2.0 OR MIT
#include "input/number.h"

#include <string.h>

#include <glib.h>

#define MAX_SPELLING 128
#define MINUS_SIGN "\u2212"

const double bpv_powers_of_ten[BPV_EXACT_POWERS] = {
	1e0,  1e1,  1e2,  1e3,	1e4,  1e5,  1e6,  1e7,	1e8,  1e9,  1e10, 1e11,
	1e12, 1e13, 1e14, 1e15, 1e16, 1e17, 1e18, 1e19, 1e20, 1e21, 1e22,
};

static size_t count_digits(const char *text)
{
	return strspn(text, "0123456789");
}

/* The length of the mark at @text, if a group of thousands follows it. */
static size_t group_mark(const char *text, char point)
{
	static const char *const marks[] = { ",", ".", " ", "'", "\u2019", "\u00a0", "\u202f" };

	for (size_t i = 0; i < G_N_ELEMENTS(marks) && *text != point; i++)
		if (g_str_has_prefix(text, marks[i]) && count_digits(text + strlen(marks[i])) == 3)
			return strlen(marks[i]);
	return 0;
}

static const char *copy_digits(GString *plain, const char *text)
{
	size_t count = count_digits(text);

	g_string_append_len(plain, text, MIN(count, MAX_SPELLING));
	return count <= MAX_SPELLING ? text + count : text;
}

static const char *copy_sign(GString *plain, const char *text)
{
	if (g_str_has_prefix(text, MINUS_SIGN)) {
		g_string_append_c(plain, '-');
		return text + strlen(MINUS_SIGN);
	}
	if (*text == '-' || *text == '+')
		g_string_append_c(plain, *text++);
	return text;
}

static const char *respell(const char *text, char point, double *value)
{
	g_autoptr(GString) plain = g_string_new(NULL);
	bool grouped;
	size_t mark, groups = 0;
	char *end;

	text = copy_sign(plain, text);
	grouped = *text >= '1' && *text <= '9' && count_digits(text) <= 3;
	text = copy_digits(plain, text);
	for (; grouped && (mark = group_mark(text, point)); groups++)
		text = copy_digits(plain, text + mark);
	if (*text == point)
		text = copy_digits(g_string_append_c(plain, '.'), text + 1);
	if ((*text == 'e' || *text == 'E') && !groups)
		text = copy_digits(plain, copy_sign(g_string_append_c(plain, 'e'), text + 1));
	*value = g_ascii_strtod(plain->str, &end);
	return plain->len && !*end ? text : NULL;
}

const char *bpv_parse_number(const char *text, char point, double *value)
{
	const char *end = bpv_scan_number(text, point, false, value);

	if (end && !*end)
		return end;
	return *text && !g_ascii_isalpha(*text) ? respell(text, point, value) : NULL;
}
