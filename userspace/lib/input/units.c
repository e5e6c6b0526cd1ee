// SPDX-License-Identifier: GPL-2.0 OR MIT
#include "input/units.h"

#include <string.h>

#include "input/number.h"

#define MAX_UNIT_BYTES 32

static const struct {
	const char *spellings;
	struct bpv_measure measure;
} bases[] = {
	{ "a amp amps ampere amperes ampre", { BPV_CURRENT, 1 } },
	{ "v volt volts", { BPV_VOLTAGE, 1 } },
	{ "w watt watts", { BPV_POWER, 1 } },
	{ "s sec secs second seconds sek sekunden", { BPV_TIME, 1 } },
	{ "hz hertz sps sas ss samplessec sampless", { BPV_FREQUENCY, 1 } },
}, unprefixed[] = {
	{ "millis", { BPV_TIME, 1e-3 } },
	{ "micros", { BPV_TIME, 1e-6 } },
	{ "nanos", { BPV_TIME, 1e-9 } },
	{ "min mins minute minutes", { BPV_TIME, 60 } },
	{ "h hr hrs hour hours", { BPV_TIME, 3600 } },
};

/* Nobody measures megaamperes, so "MA" is a header in upper case. Rates are the exception. */
static const struct {
	const char *spelling;
	double scale, rate_scale;
} prefixes[] = {
	{ "", 1, 1 },	      { "milli", 1e-3, 1e-3 }, { "micro", 1e-6, 0 }, { "nano", 1e-9, 0 },
	{ "kilo", 1e3, 1e3 }, { "m", 1e-3, 1e6 },      { "u", 1e-6, 0 },     { "n", 1e-9, 0 },
	{ "p", 1e-12, 0 },    { "k", 1e3, 1e3 },       { "g", 0, 1e9 },
};

/* Keeps ASCII letters and digits in lower case, and gives "u" for a micro sign in any encoding. */
static void simplify(const char *text, char *simple, size_t size)
{
	static const char *const micro_signs[] = { "\xb5", "\u03bc", "\u039c", "\ufffd", "?" };
	size_t length = 0;

	for (; *text && length < size - 1; text++) {
		if (g_ascii_isalnum(*text)) {
			simple[length++] = g_ascii_tolower(*text);
			continue;
		}
		for (size_t i = 0; i < G_N_ELEMENTS(micro_signs); i++)
			if (g_str_has_prefix(text, micro_signs[i]))
				simple[length++] = 'u';
	}
	simple[length] = '\0';
}

static bool listed(const char *word, const char *words)
{
	size_t length = strlen(word);

	for (const char *at = words; length && (at = strstr(at, word)); at++)
		if ((at == words || at[-1] == ' ') && (!at[length] || at[length] == ' '))
			return true;
	return false;
}

bool bpv_is_one_of(const char *text, const char *words)
{
	char simple[MAX_UNIT_BYTES];

	simplify(text, simple, sizeof(simple));
	return listed(simple, words);
}

bool bpv_is_no_number(const char *text)
{
	return bpv_is_one_of(text, "nan inf infinity na null none unavailable unknown") ||
	       (*text == '#' && g_str_has_suffix(text, "!"));
}

static struct bpv_measure look_up(const char *simple, bool may_have_prefix)
{
	for (size_t i = 0; i < G_N_ELEMENTS(unprefixed); i++)
		if (listed(simple, unprefixed[i].spellings))
			return unprefixed[i].measure;
	for (size_t i = 0; i < (may_have_prefix ? G_N_ELEMENTS(prefixes) : 1); i++) {
		if (!g_str_has_prefix(simple, prefixes[i].spelling))
			continue;
		for (size_t j = 0; j < G_N_ELEMENTS(bases); j++) {
			struct bpv_measure measure = bases[j].measure;

			measure.scale = measure.quantity == BPV_FREQUENCY ? prefixes[i].rate_scale :
									    prefixes[i].scale;
			if (measure.scale &&
			    listed(simple + strlen(prefixes[i].spelling), bases[j].spellings))
				return measure;
		}
	}
	return BPV_NO_MEASURE;
}

struct bpv_measure bpv_parse_unit(const char *text)
{
	static const char *const couplings[] = { "dc", "ac", "rms" };
	char simple[MAX_UNIT_BYTES];

	/* The pascal, not the picoampere. */
	if (strstr(text, "Pa"))
		return BPV_NO_MEASURE;
	simplify(text, simple, sizeof(simple));
	for (size_t i = 0; i < G_N_ELEMENTS(couplings); i++)
		if (g_str_has_suffix(simple, couplings[i]))
			simple[strlen(simple) - strlen(couplings[i])] = '\0';
	/* "U (V)" is a name with a unit, not microvolts. */
	text += strspn(text, " ([{<");
	return look_up(simple, !g_ascii_isalpha(*text) || g_ascii_isalpha(text[1]));
}

struct bpv_measure bpv_parse_header_unit(const char *text)
{
	return g_ascii_strcasecmp(text, "adc") ? bpv_parse_unit(text) : BPV_NO_MEASURE;
}

/* Splits at punctuation, and where a capital starts a word: "shuntVoltage_mV" has three. */
static char **split_words(const char *name)
{
	g_autoptr(GString) spaced = g_string_new(NULL);

	for (const char *at = name; *at; at++) {
		bool after_word =
			at - name >= 2 && g_ascii_islower(at[-1]) && g_ascii_isalpha(at[-2]);

		if (after_word && g_ascii_isupper(*at)) {
			/* In "currentmA" the prefix belongs to the unit. */
			bool prefixed = !at[1] && strchr("mu", at[-1]);

			g_string_insert_c(spaced, spaced->len - prefixed, ' ');
		} else if (at > name && g_ascii_isdigit(at[-1]) && g_ascii_isalpha(*at)) {
			g_string_append_c(spaced, ' ');
		}
		g_string_append_c(spaced, g_ascii_ispunct(*at) && *at != '?' ? ' ' : *at);
	}
	return g_strsplit(g_strstrip(spaced->str), " ", 0);
}

static bool has_word(char **words, const char *wanted)
{
	for (; *words; words++)
		if (bpv_is_one_of(*words, wanted))
			return true;
	return false;
}

enum bpv_dimension bpv_quantity_in_name(const char *name)
{
	g_auto(GStrv) words = split_words(name);

	if (has_word(words, "time times timestamp timestamps datetime date elapsed uptime runtime "
			    "epoch unixtime reltime zeit zeitstempel temps tiempo tempo tijd") ||
	    bpv_is_one_of(name, "t ts x xaxis xvalue"))
		return BPV_TIME;
	if (has_word(words, "current curr strom courant corriente corrente stroom") ||
	    (words[0] && bpv_is_one_of(words[0], "i i1 i2 i3 i4 idd icc iin iout ibus ibat")))
		return BPV_CURRENT;
	if (has_word(words, "factor"))
		return BPV_NO_QUANTITY;
	if (has_word(words, "power pwr leistung puissance potencia potenza vermogen") ||
	    (words[0] && bpv_is_one_of(words[0], "p")))
		return BPV_POWER;
	return BPV_NO_QUANTITY;
}

/* Whether the word at @place is a unit, and not the A of "Channel A" or the Min of "Min Power". */
static bool stands_as_unit(const char *name, char **words, size_t place, struct bpv_measure measure)
{
	const char *word = words[place];
	bool last = !words[place + 1];

	if (measure.quantity == BPV_TIME && (measure.scale > 1 || !word[1]) && (place || !last))
		return last && bpv_quantity_in_name(name) == BPV_TIME;
	/* "current_mA_5V" names the rail. */
	if (measure.quantity == BPV_VOLTAGE && place && g_ascii_isdigit(*words[place - 1]) &&
	    bpv_quantity_in_name(name))
		return false;
	if (word[1])
		return true;
	if (!last || measure.quantity != BPV_CURRENT || !place)
		return last;
	if (bpv_is_one_of(words[place - 1], "channel chan ch kanal canal phase input port probe"))
		return false;
	return bpv_quantity_in_name(name) == BPV_CURRENT || strpbrk(name, "_/") ||
	       g_ascii_isdigit(name[strlen(name) - 2]) || bpv_is_one_of(words[place - 1], "in");
}

/* RocketLogger counts in steps such as "[10pA]". In "(10 A)" the number is a range. */
static struct bpv_measure unit_in_brackets(const char *open)
{
	g_autofree char *inside = g_strndup(open + 1, strcspn(open + 1, ")]}>"));
	struct bpv_measure measure;
	double steps;
	char *to = inside;

	for (const char *from = inside; *from; from++)
		if (*from != ' ')
			*to++ = *from;
	*to = '\0';
	if (*open != '[' || !bpv_parse_amount(inside, '.', &steps, &measure) ||
	    measure.scale > 1e-9 || (steps != 10 && steps != 100))
		return bpv_parse_unit(inside);
	measure.scale *= steps;
	return measure;
}

/* In "Active energy Wh (A)", the A is the first of three phases. */
static bool ends_in_phase(const char *name, char **words)
{
	return g_str_has_suffix(name, "(A)") && bpv_quantity_in_name(name) != BPV_CURRENT &&
	       has_word(words,
			"energy voltage active reactive apparent factor wh kwh w kw va var v");
}

struct bpv_measure bpv_unit_in_name(const char *given)
{
	/* This gives the ASCII forms of wide brackets, and splits signs such as the one for mA. */
	g_autofree char *normal = g_utf8_validate(given, -1, NULL) ?
					  g_utf8_normalize(given, -1, G_NORMALIZE_ALL_COMPOSE) :
					  NULL;
	g_autofree char *name = g_strdup(normal ?: given);
	g_auto(GStrv) words = split_words(name);

	if (ends_in_phase(name, words)) {
		name[strlen(name) - strlen("(A)")] = '\0';
		g_strfreev(words);
		words = split_words(name);
	}
	for (const char *at = name; (at = strpbrk(at, "([{<")); at++) {
		struct bpv_measure measure = unit_in_brackets(at);

		if (measure.quantity)
			return measure;
	}
	for (size_t i = g_strv_length(words); i--;) {
		struct bpv_measure measure = bpv_parse_header_unit(words[i]);

		if (!measure.quantity)
			continue;
		/* Turned into words, "current_mA" is "Current M A". */
		if (i > 1 && !words[i][1] && strlen(words[i - 1]) == 1 &&
		    strchr("mMuU", *words[i - 1]))
			return bpv_parse_unit((char[]){ *words[i - 1], *words[i], '\0' });
		if (stands_as_unit(name, words, i, measure))
			return measure;
	}
	return BPV_NO_MEASURE;
}

bool bpv_parse_amount(const char *text, char point, double *value, struct bpv_measure *measure)
{
	const char *end = bpv_parse_number(text, point, value);

	*measure = BPV_NO_MEASURE;
	if (!end || !*end)
		return end;
	if (strpbrk(end, ",;|\t"))
		return false;
	*measure = bpv_parse_unit(end);
	return measure->quantity;
}
