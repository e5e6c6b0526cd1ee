/* SPDX-License-Identifier: GPL-2.0 */
/* A trigger for an ADC that needs one and has none selected: its own if it has one, or a timer. */
#ifndef BPV_TRIGGER_H
#define BPV_TRIGGER_H

#include <compat/hrtimer.h>
#include <compat/iio.h>

struct bpv_trigger {
	struct iio_trigger *selected; /* by bpv; NULL if the ADC needed nothing */
	bool timed;
	struct hrtimer timer;
	u64 interval_ns;
	atomic64_t fired_ns, rested_ns;
};

/* Gives -EOPNOTSUPP if the ADC takes no trigger that bpv can give it. Deselect anyhow. */
int bpv_trigger_select(struct bpv_trigger *trigger, struct iio_dev *adc, u64 interval_ns);
void bpv_trigger_deselect(struct bpv_trigger *trigger, struct iio_dev *adc);

/* For a buffer's enable and disable. */
void bpv_trigger_start(struct bpv_trigger *trigger);
void bpv_trigger_stop(struct bpv_trigger *trigger);

/* For each scan that the timer brought, in any context. */
void bpv_trigger_rest(struct bpv_trigger *trigger);

#endif
