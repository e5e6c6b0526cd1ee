/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/*
 * Drives bpv-mock.ko, whose controls are files in /sys/kernel/debug/bpv-mock/NAME/.
 * These calls only set a test's scene, so each one ends the test if it fails.
 *
 * Every mock has a sample clock that always runs, and a tape for each input:
 *   position      the clock's ticks so far
 *   endN          the position at which the tape of input N runs out
 *   rate_hz       the clock's nominal rate
 *   error_ppm     its error, which the driver does not know: -500000 halves the rate
 *   stop          while 1, no scans come and reads fail; the tapes run on
 *   noise         while 1, about every other sample is one more than the tape says
 *   drop          lose so many scans, or fail so many reads
 * An ADC from mock_adc_add() also has:
 *   jitter_ns     each timestamp is late by up to this
 *   busy_ns       each triggered or single reading takes this much of the processor
 *   refuse_start  while 1, enabling the buffer fails
 *   pushed        scans delivered
 *   starts        times that the buffer was started
 *
 * The module also has chips for mainline drivers, whose tapes hold microvolts at 1 kS/s:
 *   ina226        I2C 0x40; input 0 is across the shunt; "calibration" shows that register
 *   ina219        the same at I2C 0x41, once a test has added it
 *   ads1115       I2C 0x48; four inputs; "bus_hz" is the clock of all three, or 0 for no delay
 *   mcp3008       SPI; eight inputs and a reference of 3.3 V
 * On the I2C chips, "config" shows that register, and writing to "reset" is a loss of power.
 */
#ifndef BPV_KSELFTEST_MOCK_H
#define BPV_KSELFTEST_MOCK_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/*
 * Adds an ADC whose IIO name is @name. These are the @options, with their defaults:
 *   channels=1 rate=1000 timestamps=1 scale=1 offset=0
 *   current=0           the channels are currentN, not voltageN
 *   hides_rate=0        there is no sampling_frequency
 *   burst=1             scans for each interrupt; interrupts are at least 1 ms apart
 *   type=le:s16/16>>0   as in sysfs, or ce: for CPU order; a list gives each channel its own
 *   mode=buffer         or trigger (needs one), own-trigger (has one, unselected), poll (no buffer)
 * In buffer mode each tick gives exactly one scan, stamped with the tick's time, however busy the
 * host is. In the other modes a reading takes what the tape holds at that moment.
 */
void mock_adc_add(const char *name, const char *options);
void mock_adc_remove(const char *name);
void mock_adc_remove_all(void);
void mock_adc_bind(const char *name, bool bound);

/*
 * Queues samples after those already on the tape, and returns the position of the first.
 * An input keeps its last value, which is 0 at first.
 */
uint64_t mock_play(const char *name, unsigned int input, const int32_t *samples, size_t count);
uint64_t mock_play_level(const char *name, unsigned int input, int32_t level, size_t count);
/* Repeats the samples until something else is played. */
void mock_loop(const char *name, unsigned int input, const int32_t *samples, size_t count);
/* Sleeps until the mock's clock has reached @position, or the end of a tape. */
void mock_wait_until(const char *name, uint64_t position);
void mock_wait_played(const char *name, unsigned int input);

void mock_set(const char *name, const char *control, int64_t value);
int64_t mock_get(const char *name, const char *control);

#endif
