/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* The signal at one analog input. It runs in true time, whatever the board does. */
#ifndef MODEL_INPUT_H
#define MODEL_INPUT_H

#include <stdbool.h>
#include <stdint.h>

#include <glib.h>

enum input_kind {
	INPUT_VOLTAGE, /* the queued clips, and then the last voltage for ever */
	INPUT_COUNTER, /* the code is the number of conversions so far */
	INPUT_CLOCK, /* the code is the true time in ticks */
};

/* All zero is an input at 0 V. */
struct input {
	enum input_kind kind;
	double volts;
	double noise_volts; /* from peak to peak, on the voltage that is held */
	GQueue clips;
	uint16_t conversions;
	double tick_ns;
};

/* Each of these drops what was queued. */
void input_hold(struct input *input, double volts);
void input_count(struct input *input);
void input_tell_time(struct input *input, double tick_ns);

/* A recording in volts. */
struct clip {
	GArray *volts; /* of float */
	double interval_ns;
	double start_ns; /* of the first sample, which holds for half an interval either side */
};

struct clip *clip_load(const char *path, double volts_per_unit, GError **error);
double clip_end_ns(const struct clip *clip);

/* Takes @clip. It follows those that are queued, but starts no earlier than @earliest_ns. */
void input_queue(struct input *input, struct clip *clip, double earliest_ns);

/* @time_ns must not decrease from call to call. */
int16_t input_convert(struct input *input, double time_ns, double full_scale_volts);

#endif
