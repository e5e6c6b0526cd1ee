/* SPDX-License-Identifier: GPL-2.0 OR MIT */
#ifndef ABLATE_WARM_H
#define ABLATE_WARM_H

/* Prints what each constant of the warm search buys, on @seeds simulated devices of each profile. */
void ablate_warm(int seeds);

#endif
