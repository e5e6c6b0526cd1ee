// SPDX-License-Identifier: GPL-2.0 OR MIT
#include "input/csv/field.h"

#include <string.h>

#include "core/error.h"

bool bpv_field_parse(const struct bpv_field *field, const char *cell, double *value,
		     struct bpv_measure *measure)
{
	char point = field->comma && strchr(cell, ',') && !strchr(cell, '.') ? ',' : field->point;

	return bpv_parse_amount(cell, point, value, measure);
}

static bool in_doubt(const struct bpv_field *field, const char *cell)
{
	struct bpv_measure measure;
	double value;

	return field->comma == BPV_COMMA_IN_DOUBT && strchr(cell, ',') && !strchr(cell, '.') &&
	       bpv_parse_amount(cell, '.', &value, &measure) &&
	       bpv_parse_amount(cell, ',', &value, &measure);
}

bool bpv_field_read(const struct bpv_field *field, const struct bpv_row *row, double *value)
{
	const char *cell = bpv_row_cell(row, field->column);
	struct bpv_measure own;

	if (in_doubt(field, cell) || !bpv_field_parse(field, cell, value, &own) ||
	    (own.quantity && own.quantity != field->measure.quantity))
		return false;
	*value *= own.quantity ? own.scale : field->measure.scale;
	return true;
}

bool bpv_field_fail(const struct bpv_field *field, const char *cell, const char *what,
		    GError **error)
{
	if (!in_doubt(field, cell))
		return bpv_fail(error, "'%.40s' is not %s", cell, what);
	return bpv_fail(error,
			"'%.40s' has a comma that could mark decimals or thousands; "
			"save it with a point",
			cell);
}
