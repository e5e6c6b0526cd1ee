// SPDX-License-Identifier: GPL-2.0
#include <linux/iio/iio.h>
#include <linux/string.h>

#include "quirks.h"

#define ADS1015_CONFIG		0x01
#define  ADS1015_SINGLE_SHOT	BIT(8)
#define INA2XX_CALIBRATION	0x05
/* 40 mV in steps of 10 uV: TI SBOS448, table 5. */
#define INA219_SHUNT_LIMIT	4000

#define INA2XX .unsafe_buffer = true, .signed_shunt = true, .forgets_settings = true
#define CALIBRATION(value) .lost = { INA2XX_CALIBRATION, U16_MAX, 0, value }

/* The first that matches holds. */
static const struct bpv_quirks chips[] = {
	{ "ad760", .whole_scan = true },
	{ "ad7616", .whole_scan = true },
	/* Also the ADS1115 and TLA2024. They wake up powered down, and repeat one reading. */
	{ "ads1015", .lost = { ADS1015_CONFIG, ADS1015_SINGLE_SHOT, ADS1015_SINGLE_SHOT, 0 } },
	{ "ina219", INA2XX, CALIBRATION(4096), .shunt_limit = INA219_SHUNT_LIMIT },
	{ "ina220", INA2XX, CALIBRATION(4096), .shunt_limit = INA219_SHUNT_LIMIT },
	{ "ina226", INA2XX, CALIBRATION(2048) },
	{ "ina230", INA2XX, CALIBRATION(2048) },
	{ "ina231", INA2XX, CALIBRATION(2048) },
	{ "ina236", INA2XX, CALIBRATION(2048) },
	{ "ina2", INA2XX },
	{ "mcp391", .cpu_order = true },
	{ "" },
};

const struct bpv_quirks *bpv_quirks_of(const struct iio_dev *adc)
{
	const struct bpv_quirks *quirks = chips;

	while (!strstarts(adc->name ?: "", quirks->prefix))
		quirks++;
	return quirks;
}
