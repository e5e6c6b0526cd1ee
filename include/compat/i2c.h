/* SPDX-License-Identifier: GPL-2.0 */
#ifndef BPV_COMPAT_I2C_H
#define BPV_COMPAT_I2C_H

#include <linux/i2c.h>

/* The member of struct i2c_driver for a probe that takes only the client. */
#ifdef HAVE_probe_new
#define I2C_PROBE probe_new
#else
#define I2C_PROBE probe
#endif

#endif
