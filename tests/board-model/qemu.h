/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* QEMU, with the slot on its PCI bus and a serial line for commands. */
#ifndef MODEL_QEMU_H
#define MODEL_QEMU_H

#include "slot.h"

struct qemu {
	GPid pid;
	int proxy; /* brings the guest's accesses */
	int qtest; /* drives the interrupt line, as the proxy's own way needs KVM */
	int serial;
	bool line_high;
	unsigned int unanswered; /* qtest commands */
};

/* Runs @command, with the options added that the board needs. */
bool qemu_start(struct qemu *qemu, char **command, GError **error);

/* Call these when @proxy and @qtest are readable. False once QEMU has closed the socket. */
bool qemu_serve_proxy(struct qemu *qemu, struct slot *slot, struct memory *memory);
bool qemu_read_qtest(struct qemu *qemu);

void qemu_set_line(struct qemu *qemu, bool high);

/* Waits for QEMU to end. False unless it succeeded. */
bool qemu_finish(struct qemu *qemu, GError **error);

#endif
