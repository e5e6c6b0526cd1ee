/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* The real bpvd, from its first start to its verdicts, on simulated boots played into mock chips. */
#ifndef BPV_KSELFTEST_ENROLMENT_H
#define BPV_KSELFTEST_ENROLMENT_H

#include <stdbool.h>
#include <stddef.h>

#define ENROLMENT_TIMEOUT_S 400

struct wiring {
	const char *device;
	const char *chip;
	unsigned int input;
	double volts_per_ampere;
};

/* Starts bpvd with these [device] sections and an empty store. It ends with the test. */
void enrolment_start_bpvd(const char *sections);
void enrolment_restart_bpvd(void (*meanwhile)(void));

/* Waits for an event, and returns its message, or NULL if none came. */
const char *enrolment_await_event(const char *device, const char *code);

bool enrolment_had_event(const char *device, const char *code);
bool enrolment_is_watching(const char *device);

/* Boots all the devices until bpvd has learned them, twice more, and then with other firmware. */
void enrolment_play(const struct wiring *wirings, size_t count);

/* Whether each of those boots got its one final event, and the last ones the right verdicts. */
bool enrolment_succeeded(const char *device);

#endif
