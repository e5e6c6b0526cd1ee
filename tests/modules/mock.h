/* SPDX-License-Identifier: GPL-2.0 */
#ifndef BPV_MOCK_H
#define BPV_MOCK_H

#include <linux/platform_device.h>

/* The chips' tapes hold microvolts, at this rate unless a test sets another. */
#define MOCK_CHIP_RATE_HZ 1000

extern struct dentry *mock_debugfs;
extern struct platform_driver mock_i2c_driver, mock_spi_driver;

int mock_adc_init(void);
void mock_adc_exit(void);

#endif
