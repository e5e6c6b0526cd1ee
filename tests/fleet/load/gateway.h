/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* A simulated gateway: a real store and the real outputs, filled with simulated boots. */
#ifndef LOAD_GATEWAY_H
#define LOAD_GATEWAY_H

#include "output/outputs.h"

#define DEVICES 16

/* What every device has in common, made once. */
struct fixture {
	json_t *model_record;
	GBytes *samples[2]; /* a good boot and a changed one */
	json_t *verdicts[2];
};

struct gateway {
	char *name;
	bool attacked; /* its last device boots other firmware */
	struct bpv_store *store;
	struct bpv_outputs *outputs;
};

/* These end the program if they fail. */
void fixture_init(struct fixture *fixture, const char *profile, double rate_hz);

/* Reads NAME.conf, and opens NAME.db. */
void gateway_open(struct gateway *gateway, const struct fixture *fixture);

/* Stores a boot and its verdict for each device from @first to before @end. */
void gateway_boot(struct gateway *gateway, const struct fixture *fixture, int first, int end);

void gateway_beat(struct gateway *gateway);

void gateway_start(struct gateway *gateway, struct event_base *base);

/* Whether the hub has acknowledged everything in the outbox called @output. */
bool gateway_done(const struct gateway *gateway, const char *output);

#endif
