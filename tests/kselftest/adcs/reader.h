/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* Another program's use of an ADC's buffer. It never reads, so the buffer fills at once. */
#ifndef BPV_KSELFTEST_READER_H
#define BPV_KSELFTEST_READER_H

/* Enables every channel. */
void stalled_reader_start(const char *adc);
void stalled_reader_stop(const char *adc);

#endif
