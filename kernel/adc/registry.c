// SPDX-License-Identifier: GPL-2.0
#include <compat/cleanup.h>
#include <linux/slab.h>

#include "capture/memory.h"
#include "registry.h"
#include "sensor.h"
#include "supervisor.h"

#define DEFAULT_HISTORY_MS (10 * MSEC_PER_SEC)

struct bpv_watch *bpv_watches[BPV_MAX_WATCHES];
static bool closed;

struct bpv_watch *bpv_registry_find(const char *name)
{
	lockdep_assert_held(&bpv_lock);

	for (int slot = 0; slot < BPV_MAX_WATCHES; slot++)
		if (bpv_watches[slot] && !strcmp(bpv_watches[slot]->name, name))
			return bpv_watches[slot];
	return NULL;
}

static struct bpv_watch **find_slot(const struct bpv_watch *watch)
{
	for (int slot = 0; slot < BPV_MAX_WATCHES; slot++)
		if (bpv_watches[slot] == watch)
			return &bpv_watches[slot];
	return NULL;
}

/*
 * Completes @input, in which what is not given takes its default, so that no earlier shunt or rate
 * lingers. Returns its ADC.
 */
static struct iio_dev *resolve(const struct bpv_watch *watch, struct bpv_input *input,
			       struct netlink_ext_ack *extack)
{
	struct bpv_input wired = {};
	const struct bpv_input *known = bpv_sensor_find(watch->name, &wired) ? &wired : &watch->input;
	struct iio_dev *adc;

	if (!input->adc[0] && !input->channel[0])
		memcpy(input->channel, known->channel, sizeof(input->channel));
	if (!input->adc[0])
		memcpy(input->adc, known->adc, sizeof(input->adc));
	if (!input->adc[0] || !input->channel[0]) {
		NL_SET_ERR_MSG(extack, "no ADC or channel is given, and the device tree names none");
		return ERR_PTR(-ENXIO);
	}
	adc = bpv_adc_find(input->adc, extack);
	if (IS_ERR(adc))
		return adc;
	strscpy_pad(input->adc, bpv_adc_stable_name(adc), sizeof(input->adc));

	if (!strcmp(input->adc, wired.adc) && !strcmp(input->channel, wired.channel)) {
		input->shunt_uohm = input->shunt_uohm ?: wired.shunt_uohm;
		if (!input->gain.denominator)
			input->gain = wired.gain;
	}
	if (!input->gain.denominator)
		input->gain = (struct bpv_ratio){ 1, 1 };
	input->history_ms = input->history_ms ?: DEFAULT_HISTORY_MS;
	return adc;
}

static int attach(struct bpv_watch *watch, struct iio_dev *adc, const struct bpv_input *input,
		  const struct bpv_sizes *sizes, struct netlink_ext_ack *extack)
{
	bool same_input = !strcmp(input->adc, watch->input.adc) &&
			  !strcmp(input->channel, watch->input.channel);
	struct bpv_channel channel;
	int err;

	err = bpv_channel_init(&channel, adc, input->channel, extack);
	if (err)
		return err;
	if (input->shunt_uohm && channel.format.quantity != BPV_QUANTITY_MILLIVOLT) {
		NL_SET_ERR_MSG(extack, "a shunt needs a voltage channel that has a scale");
		return -EINVAL;
	}
	watch->input = *input;
	bpv_watch_bind(watch, &channel, same_input);
	return bpv_tap_join(watch, adc, sizes, extack);
}

static int resize(struct bpv_watch *watch, const struct bpv_sizes *sizes,
		  struct netlink_ext_ack *extack)
{
	bpv_tap_drain(watch->tap);
	return bpv_watch_resize(watch, sizes, watch->scan_interval_ns, extack);
}

static int configure(struct bpv_watch *watch, const struct bpv_input *given,
		     const struct bpv_sizes *sizes, struct netlink_ext_ack *extack)
{
	bool any_given = memchr_inv(given, 0, sizeof(*given));
	struct bpv_input input = any_given ? *given : watch->input;
	struct iio_dev *adc;

	bpv_supervisor_check(watch);
	if (watch->tap && !any_given)
		return resize(watch, sizes, extack);

	adc = resolve(watch, &input, extack);
	if (IS_ERR(adc))
		return PTR_ERR(adc);
	if (!watch->tap)
		return attach(watch, adc, &input, sizes, extack);
	if (adc != watch->channel.iio.indio_dev || memcmp(&input, &watch->input, sizeof(input))) {
		NL_SET_ERR_MSG(extack, "stop the watch before changing its input");
		return -EBUSY;
	}
	return resize(watch, sizes, extack);
}

static struct bpv_watch *create(const char *name, struct netlink_ext_ack *extack)
{
	struct bpv_watch **slot = find_slot(NULL);

	if (closed)
		return ERR_PTR(-ESHUTDOWN);
	if (!slot) {
		NL_SET_ERR_MSG(extack, "there are " __stringify(BPV_MAX_WATCHES) " watches already");
		return ERR_PTR(-EMFILE);
	}
	*slot = bpv_watch_new(name);
	return *slot ?: ERR_PTR(-ENOMEM);
}

struct bpv_watch *bpv_registry_set(const char *name, const struct bpv_input *input,
				   const struct bpv_size_changes *changes,
				   struct netlink_ext_ack *extack)
{
	struct bpv_watch *existing = bpv_registry_find(name);
	struct bpv_watch *watch = existing ?: create(name, extack);
	struct bpv_sizes sizes;
	int err;

	if (IS_ERR(watch))
		return watch;
	sizes = watch->sizes;
	if (changes->level_hz || memchr_inv(input, 0, sizeof(*input))) {
		sizes.level_hz = changes->level_hz ? *changes->level_hz : 0;
		sizes.mains = changes->mains;
	}
	sizes.length_us = *(changes->length_us ?: &watch->sizes.length_us);
	sizes.lead_us = *(changes->lead_us ?: &watch->sizes.lead_us);
	sizes.budget_bytes = *(changes->budget_bytes ?: &watch->sizes.budget_bytes);

	err = configure(watch, input, &sizes, extack);
	if (!err)
		return watch;
	if (err == -ENOSPC)
		NL_SET_ERR_MSG(extack, BPV_MEMORY_REFUSAL);
	if (!existing)
		bpv_registry_delete(watch);
	return ERR_PTR(err);
}

void bpv_registry_delete(struct bpv_watch *watch)
{
	bpv_tap_leave(watch, BPV_STATE_STOPPED);
	*find_slot(watch) = NULL;
	bpv_watch_free(watch);
}

void bpv_registry_exit(void)
{
	guard(mutex)(&bpv_lock);
	closed = true;
	for (int slot = 0; slot < BPV_MAX_WATCHES; slot++)
		if (bpv_watches[slot])
			bpv_registry_delete(bpv_watches[slot]);
}
