// SPDX-License-Identifier: GPL-2.0 OR MIT
#include "slot.h"

#include <string.h>

#define VENDOR_ID 0x494f
#define DEVICE_ID 0xc0e8
#define CLASS_SIGNAL_PROCESSING 0x1180
#define PIN_INTA 1
#define BAR_OFFSET(bar) (PCI_BASE_ADDRESS_0 + 4 * (bar))

static uint32_t get(const struct slot *slot, uint32_t offset, unsigned int width)
{
	uint32_t value = 0;

	memcpy(&value, slot->config + offset, width);
	return GUINT32_FROM_LE(value);
}

static void put(struct slot *slot, uint32_t offset, unsigned int width, uint32_t value)
{
	value = GUINT32_TO_LE(value);
	memcpy(slot->config + offset, &value, width);
}

void slot_set_present(struct slot *slot, bool present)
{
	slot->present = present;
	board_reset(slot->board);
	board_set_bus_master(slot->board, false);
	memset(slot->config, 0, sizeof(slot->config));
	put(slot, PCI_VENDOR_ID, 2, VENDOR_ID);
	put(slot, PCI_DEVICE_ID, 2, DEVICE_ID);
	put(slot, PCI_CLASS_DEVICE, 2, CLASS_SIGNAL_PROCESSING);
	put(slot, PCI_INTERRUPT_PIN, 1, PIN_INTA);
}

void slot_set_device_id(struct slot *slot, uint16_t id)
{
	put(slot, PCI_DEVICE_ID, 2, id);
}

static bool answers(const struct slot *slot, uint32_t offset, unsigned int width)
{
	return slot->present && width <= sizeof(uint32_t) && offset <= sizeof(slot->config) - width;
}

uint32_t slot_read_config(const struct slot *slot, uint32_t offset, unsigned int width)
{
	return answers(slot, offset, width) ? get(slot, offset, width) : UINT32_MAX;
}

/* Of the aligned word at @offset. */
static uint32_t writable_bits(uint32_t offset)
{
	switch (offset) {
	case PCI_COMMAND:
		return PCI_COMMAND_MEMORY | PCI_COMMAND_MASTER | PCI_COMMAND_INTX_DISABLE;
	case BAR_OFFSET(BOARD_DMA_BAR):
	case BAR_OFFSET(BOARD_REGISTER_BAR):
		return -BOARD_BAR_SIZE;
	case PCI_INTERRUPT_LINE:
		return UINT8_MAX;
	default:
		return 0;
	}
}

void slot_write_config(struct slot *slot, uint32_t offset, unsigned int width, uint32_t value)
{
	uint32_t mask = writable_bits(offset & ~3U) >> 8 * (offset & 3);

	if (!answers(slot, offset, width))
		return;
	put(slot, offset, width, (get(slot, offset, width) & ~mask) | (value & mask));
	board_set_bus_master(slot->board, get(slot, PCI_COMMAND, 2) & PCI_COMMAND_MASTER);
}

/* The BAR that claims @address, or -1. */
static int decode(const struct slot *slot, uint64_t address)
{
	static const int bars[] = { BOARD_DMA_BAR, BOARD_REGISTER_BAR };

	if (!slot->present || !(get(slot, PCI_COMMAND, 2) & PCI_COMMAND_MEMORY))
		return -1;
	for (size_t i = 0; i < G_N_ELEMENTS(bars); i++)
		if (address - get(slot, BAR_OFFSET(bars[i]), 4) < BOARD_BAR_SIZE)
			return bars[i];
	return -1;
}

uint64_t slot_read(struct slot *slot, uint64_t address, unsigned int width)
{
	int bar = decode(slot, address);

	return bar < 0 ? UINT64_MAX : board_read(slot->board, bar, address % BOARD_BAR_SIZE, width);
}

void slot_write(struct slot *slot, uint64_t address, unsigned int width, uint32_t value)
{
	int bar = decode(slot, address);

	if (bar >= 0)
		board_write(slot->board, bar, address % BOARD_BAR_SIZE, width, value);
}

bool slot_interrupting(const struct slot *slot)
{
	return board_interrupting(slot->board) &&
	       !(get(slot, PCI_COMMAND, 2) & PCI_COMMAND_INTX_DISABLE);
}
