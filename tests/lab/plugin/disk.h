/* SPDX-License-Identifier: GPL-2.0 OR MIT */
#ifndef LAB_DISK_H
#define LAB_DISK_H

#include <stdint.h>

/* From now on the guest's disk answers after random delays on the guest's clock. */
void lab_disk_start(uint32_t seed);

#endif
