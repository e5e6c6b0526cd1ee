/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* The stored forms of a device's state and of its models. */
#ifndef BPVD_GATEWAY_RECORD_H
#define BPVD_GATEWAY_RECORD_H

#include "device/state.h"
#include "gateway/position.h"

/* Gives a new reference to the model of that @number, which may be damaged. */
typedef struct bpvd_model *bpvd_model_loader(int64_t number, void *data);

json_t *bpvd_record_to_json(const struct bpvd_state *state, const struct bpvd_position *position,
			    struct bpvd_time now);

/* Fills a @state from bpvd_state_init(). What @json lacks stays as it is. */
void bpvd_record_from_json(const json_t *json, struct bpvd_state *state,
			   struct bpvd_position *position, struct bpvd_time now,
			   bpvd_model_loader *load, void *data);

/* As bpv_store_put_model() takes it. */
json_t *bpvd_model_to_json(const struct bpvd_model *model);

/* A new model from the two parts of that. It is damaged if there is a @cause, or @trained is. */
struct bpvd_model *bpvd_model_from_json(int64_t number, const json_t *about, const json_t *trained,
					const GError *cause);

#endif
