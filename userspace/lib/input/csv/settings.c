// SPDX-License-Identifier: GPL-2.0 OR MIT
#include "input/csv/settings.h"

#include <math.h>
#include <string.h>

#define INTERVAL_KEYS                                                                     \
	"sampleinterval samplinginterval sampleperiod samplingperiod interval increment " \
	"xincrement xinc tinc hresolution deltax deltat dt timeinterval timestep"
#define RATE_KEYS "samplerate samplingrate samplingfrequency samplefrequency scanrate rate fs"
#define VALUE_UNIT_KEYS "verticalunits verticalunit vunit yunits yunit yunitlabel units unit"
#define TIME_UNIT_KEYS "horizontalunits horizontalunit hunit xunits xunit timeunits timeunit"

#define VALUE_BYTES 64
#define JOULESCOPE_COLUMNS 6

struct setting {
	char value[VALUE_BYTES];
	struct bpv_measure measure; /* from the key, "Interval (ms)", or the next cell */
};

/*
 * The value is in the key's own cell, in the channel's @column, next to the key, or below it. Sets
 * the cell @after it.
 */
static const char *find_value(const struct bpv_table *table, size_t place, size_t key,
			      size_t column, const char **after)
{
	const struct bpv_row *row = &table->rows[place];
	const char *inside = strpbrk(row->cells[key], ":=");
	size_t at = key + 1;

	*after = bpv_row_cell(row, at);
	if (inside && inside[1])
		return inside + 1 + strspn(inside + 1, " \t");
	if (row == table->names) {
		*after = "";
		return table->units && key >= table->width ? bpv_row_cell(table->units, key) : "";
	}
	if (place < table->first && column > key && *bpv_row_cell(row, column))
		at = column;
	*after = bpv_row_cell(row, at + 1);
	return bpv_row_cell(row, at);
}

/* Siglent lists every channel's in one cell: "CH1:V CH2:A". */
static void copy_value(char *to, const char *value, const char *channel)
{
	g_autofree char *tag = g_strconcat(channel, ":", NULL);
	const char *own = strstr(value, tag) ?: value, *colon = strchr(own, ':');
	bool tagged = colon && g_ascii_isalpha(*value);

	g_strlcpy(to, tagged ? colon + 1 : value, VALUE_BYTES);
	if (tagged)
		to[strcspn(to, " ")] = '\0';
}

/* Of several in a row, the key for @column is the nearest on its left. */
static struct setting find_setting(const struct bpv_table *table, const char *keys, size_t column)
{
	const char *channel = table->names ? bpv_row_cell(table->names, column) : "";
	struct setting found = { "", BPV_NO_MEASURE };

	for (size_t place = 0; place < table->row_count && !*found.value; place++) {
		const struct bpv_row *row = &table->rows[place];

		for (size_t i = 0; i < row->count && (i <= column || !*found.value); i++) {
			g_autofree char *key = NULL, *bare = NULL;
			const char *after;

			if (!*row->cells[i] ||
			    g_ascii_isdigit(row->cells[i][*row->cells[i] == '-']))
				continue;
			key = g_strndup(row->cells[i], strcspn(row->cells[i], ":="));
			bare = g_strndup(key, strcspn(key, "(["));
			if (!bpv_is_one_of(bare, keys))
				continue;
			copy_value(found.value, find_value(table, place, i, column, &after),
				   channel);
			found.measure = bpv_unit_in_name(key);
			if (!found.measure.quantity && bpv_parse_unit(after).quantity >= BPV_TIME)
				found.measure = bpv_parse_unit(after);
		}
	}
	return found;
}

static double find_amount(const struct bpv_table *table, const char *keys,
			  enum bpv_dimension wanted)
{
	struct setting setting = find_setting(table, keys, 0);
	struct bpv_measure measure;
	char point = bpv_table_point(table, table->width - 1) ?: '.';
	double value;

	if (!bpv_parse_amount(setting.value, point, &value, &measure) &&
	    !bpv_parse_amount(setting.value, '.', &value, &measure))
		return 0;
	if (!measure.quantity)
		measure = setting.measure;
	return !measure.quantity || measure.quantity == wanted ? value * measure.scale : 0;
}

double bpv_setting_rate_hz(const struct bpv_table *table)
{
	double interval_s = find_amount(table, INTERVAL_KEYS, BPV_TIME);
	/* A scope's sample rate is not that of a thinned export, so the interval comes first. */
	double rate_hz = interval_s ? 1 / interval_s : find_amount(table, RATE_KEYS, BPV_FREQUENCY);

	return isfinite(rate_hz) && rate_hz > 0 ? rate_hz : 0;
}

/* Joulescope's statistics name no units, and are in A, V and W. */
static struct bpv_measure joulescope_unit(const struct bpv_table *table, size_t column)
{
	const struct bpv_row *names = table->names;
	size_t known = 0;

	for (size_t i = 0; names && i < names->count; i++)
		known += bpv_is_one_of(names->cells[i], "time current voltage power charge energy");
	if (known < JOULESCOPE_COLUMNS ||
	    !bpv_is_one_of(bpv_row_cell(names, column), "current voltage power"))
		return BPV_NO_MEASURE;
	return (struct bpv_measure){ bpv_quantity_in_name(names->cells[column]) ?: BPV_VOLTAGE, 1 };
}

struct bpv_measure bpv_setting_value_unit(const struct bpv_table *table, size_t column)
{
	struct bpv_measure measure =
		bpv_parse_unit(find_setting(table, VALUE_UNIT_KEYS, column).value);

	return bpv_measure_unit(measure) ? measure : joulescope_unit(table, column);
}

struct bpv_measure bpv_setting_time_unit(const struct bpv_table *table)
{
	struct bpv_measure measure = bpv_parse_unit(find_setting(table, TIME_UNIT_KEYS, 0).value);

	return measure.quantity == BPV_TIME ? measure : BPV_NO_MEASURE;
}

static float find_limit(const struct bpv_table *table, const char *key)
{
	struct bpv_measure measure;
	double limit;

	return bpv_parse_amount(find_setting(table, key, 0).value, '.', &limit, &measure) ? limit :
											    NAN;
}

void bpv_setting_signal(const struct bpv_table *table, struct bpv_signal *signal)
{
	g_autoptr(GDateTime) zero = NULL;

	if (!table->first)
		return;
	signal->clip_low = find_limit(table, "clipsbelow");
	signal->clip_high = find_limit(table, "clipsabove");
	zero = g_date_time_new_from_iso8601(find_setting(table, "timezero", 0).value, NULL);
	if (zero && !signal->epoch_us)
		signal->epoch_us = g_date_time_to_unix(zero) * G_USEC_PER_SEC +
				   g_date_time_get_microsecond(zero);
}
