/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* Commands from the guest: a line of shell-quoted words in, and "ok ..." or "error ..." back. */
#ifndef MODEL_CONTROL_H
#define MODEL_CONTROL_H

#include "slot.h"

struct control {
	int fd;
	GPid qemu;
	struct slot *slot;
	const char *folder; /* what the guest calls /out, and where relative paths start */
	GString *unfinished;
};

/* Call it when @fd is readable. False once that has closed. */
bool control_serve(struct control *control);

/* A new text that lists the commands. */
char *control_help(void);

#endif
