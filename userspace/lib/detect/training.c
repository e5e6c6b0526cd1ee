// SPDX-License-Identifier: GPL-2.0 OR MIT
#include "detect/training.h"

void bpv_training_note(struct bpv_training *training, const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);
	g_ptr_array_add(training->notes, g_strdup_vprintf(format, arguments));
	va_end(arguments);
}

void bpv_training_init(struct bpv_training *training, size_t count)
{
	*training = (struct bpv_training){
		.count = count,
		.outcomes = g_new0(struct bpv_outcome, count),
		.notes = g_ptr_array_new_with_free_func(g_free),
	};
	for (size_t i = 0; i < count; i++)
		training->outcomes[i].mode = BPV_LEFT_OUT;
}

void bpv_training_clear(struct bpv_training *training)
{
	for (size_t i = 0; i < training->count; i++)
		g_free(training->outcomes[i].why);
	g_free(training->outcomes);
	if (training->notes)
		g_ptr_array_unref(training->notes);
	*training = (struct bpv_training){ 0 };
}
