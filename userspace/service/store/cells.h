/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* Statuses in bulk: text in cells that each end with a NUL. What a status lacks is empty. */
#ifndef BPV_STORE_CELLS_H
#define BPV_STORE_CELLS_H

#include <stdbool.h>
#include <string.h>

#include <glib.h>

enum bpv_status_form {
	BPV_STATUS_COLUMNS, /* the cells below for each device */
	BPV_STATUS_JSON, /* three: its gateway and its name as JSON, and an object with the rest */
};

enum bpv_status_cell {
	BPV_CELL_GATEWAY,
	BPV_CELL_DEVICE,
	BPV_CELL_STATE, /* an enum bpv_device_state */
	BPV_CELL_FIRMWARE,
	BPV_CELL_BOOTED, /* in Unix seconds */
	BPV_CELL_BOOT,
	BPV_CELL_SUMMARY,
	BPV_CELL_ALARMS,
	BPV_STATUS_CELLS,
};

/* Points @cells at the next @count from @offset on, and moves that. False at the end. */
static inline bool bpv_cells_next(const GString *text, size_t *offset, const char **cells,
				  size_t count)
{
	for (size_t i = 0; i < count; i++) {
		if (*offset >= text->len)
			return false;
		cells[i] = text->str + *offset;
		*offset += strlen(cells[i]) + 1;
	}
	return true;
}

#endif
