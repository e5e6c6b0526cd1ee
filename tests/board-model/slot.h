/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* The board as a PCI function: its configuration space, its BARs and its interrupt pin. */
#ifndef MODEL_SLOT_H
#define MODEL_SLOT_H

#include <linux/pci_regs.h>

#include "board.h"

struct slot {
	struct board *board;
	bool present; /* an empty slot reads all ones */
	uint8_t config[PCI_CFG_SPACE_SIZE];
};

/* Either way, the board loses its state. */
void slot_set_present(struct slot *slot, bool present);
void slot_set_device_id(struct slot *slot, uint16_t id);

uint32_t slot_read_config(const struct slot *slot, uint32_t offset, unsigned int width);
void slot_write_config(struct slot *slot, uint32_t offset, unsigned int width, uint32_t value);

/* At a guest physical @address. */
uint64_t slot_read(struct slot *slot, uint64_t address, unsigned int width);
void slot_write(struct slot *slot, uint64_t address, unsigned int width, uint32_t value);

bool slot_interrupting(const struct slot *slot);

#endif
