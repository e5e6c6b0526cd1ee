/* SPDX-License-Identifier: GPL-2.0 */
/* The sensors that the device tree describes. */
#ifndef BPV_SENSOR_H
#define BPV_SENSOR_H

#include "watch.h"

struct bpv_sensor {
	char name[BPV_NAME_SIZE];
	struct bpv_input wiring;
};

int bpv_sensors_init(void);
void bpv_sensors_exit(void);

/* False if no sensor has that name. */
bool bpv_sensor_find(const char *name, struct bpv_input *wiring);

/* Copies the sensor at @index. False past the last. */
bool bpv_sensor_get(unsigned int index, struct bpv_sensor *sensor);

#endif
