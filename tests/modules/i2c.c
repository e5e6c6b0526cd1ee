// SPDX-License-Identifier: GPL-2.0
/* An I2C adapter with an INA226, an INA219 and an ADS1115, as their data sheets describe them. */
#include <linux/bitfield.h>
#include <linux/debugfs.h>
#include <linux/delay.h>
#include <linux/i2c.h>
#include <linux/module.h>
#include <linux/of.h>

#include "ina2xx.h"
#include "mock.h"
#include "player.h"

#define INA226_ADDRESS		0x40
#define INA226_BUS_5V		4000
/* It has no client until a test adds one. */
#define INA219_ADDRESS		0x41
#define INA219_BUS_5V		1250

#define ADS1115_ADDRESS		0x48
#define ADS1115_CONVERSION	0
#define ADS1115_CONFIG		1
#define  ADS1115_START		BIT(15)	/* reads as 1 while it does not convert */
#define  ADS1115_MUX		GENMASK(14, 12)
#define  ADS1115_RANGE		GENMASK(11, 9)
#define  ADS1115_SINGLE_SHOT	BIT(8)
#define  ADS1115_RATE		GENMASK(7, 5)
#define  ADS1115_CONFIG_DEFAULT	0x8583
#define ADS1115_INPUTS		4

#define REGISTERS		8
/* Eight and the acknowledgement. */
#define CLOCKS_PER_BYTE		9

/* Each chip has a pointer to one of a few big-endian 16-bit registers. */
struct chip {
	struct mock_player player;
	u16 (*read)(struct chip *chip);
	void (*write)(struct chip *chip, u16 value);
	u8 config_register;
	u16 config_default;
	u8 pointer;
	u16 registers[REGISTERS];
	u64 last_conversion;
};

struct bus {
	struct i2c_adapter adapter;
	struct chip ina226, ina219, ads1115;
	u32 clock_hz; /* 0 for transfers that take no time */
};

static s16 clip(s64 code)
{
	return clamp_t(s64, code, S16_MIN, S16_MAX);
}

static u32 ina226_period_us(struct chip *chip)
{
	static const u16 averages[] = { 1, 4, 16, 64, 128, 256, 512, 1024 };
	static const u16 times_us[] = { 140, 204, 332, 588, 1100, 2116, 4156, 8244 };
	u16 config = chip->registers[INA_CONFIG];

	return averages[FIELD_GET(INA226_AVERAGES, config)] *
	       (times_us[FIELD_GET(INA226_BUS_TIME, config)] +
		times_us[FIELD_GET(INA226_SHUNT_TIME, config)]);
}

static bool ina226_has_converted(struct chip *chip)
{
	u64 last = chip->last_conversion;

	chip->last_conversion = div_u64(ktime_to_us(ktime_get_boottime()), ina226_period_us(chip));
	return chip->last_conversion != last;
}

static u16 ina226_read(struct chip *chip)
{
	s64 shunt_nv = mock_player_mean(&chip->player, 0, ina226_period_us(chip)) * 1000LL;
	s16 shunt = clip(div_s64(shunt_nv, INA226_SHUNT_LSB_NV));
	s16 amperes = clip(shunt * chip->registers[INA_CALIBRATION] / INA226_CURRENT_DIVISOR);

	switch (chip->pointer) {
	case INA_SHUNT:
		return shunt;
	case INA_BUS:
		return INA226_BUS_5V;
	case INA_POWER:
		return abs(amperes) * INA226_BUS_5V / INA226_POWER_DIVISOR;
	case INA_CURRENT:
		return amperes;
	case INA226_MASK_ENABLE:
		return ina226_has_converted(chip) ? INA226_READY : 0;
	default:
		return chip->registers[chip->pointer];
	}
}

static u32 ina219_period_us(struct chip *chip)
{
	static const u16 times_us[] = { 84, 148, 276, 532 };
	unsigned int mode = FIELD_GET(INA219_SHUNT_ADC, chip->registers[INA_CONFIG]);

	return mode & BIT(3) ? times_us[3] << (mode & 7) : times_us[mode & 3];
}

/* The step is the same at every gain. Only the code at which it saturates changes. */
static u16 ina219_read(struct chip *chip)
{
	s32 limit = INA219_NARROWEST_RANGE << FIELD_GET(INA219_PGA, chip->registers[INA_CONFIG]);
	s64 shunt_nv = mock_player_mean(&chip->player, 0, ina219_period_us(chip)) * 1000LL;
	s16 shunt = clamp_t(s64, div_s64(shunt_nv, INA219_SHUNT_LSB_NV), -limit, limit);
	s16 amperes = clip(shunt * chip->registers[INA_CALIBRATION] / INA219_CURRENT_DIVISOR);

	switch (chip->pointer) {
	case INA_SHUNT:
		return shunt;
	case INA_BUS:
		return FIELD_PREP(INA219_BUS_VALUE, INA219_BUS_5V) | INA219_READY;
	case INA_POWER:
		return abs(amperes) * INA219_BUS_5V / INA219_POWER_DIVISOR;
	case INA_CURRENT:
		return amperes;
	default:
		return chip->registers[chip->pointer];
	}
}

static void reset(struct chip *chip)
{
	memset(chip->registers, 0, sizeof(chip->registers));
	chip->registers[chip->config_register] = chip->config_default;
}

static void ina_write(struct chip *chip, u16 value)
{
	if (chip->pointer == INA_CONFIG && value & INA_RESET)
		reset(chip);
	else
		chip->registers[chip->pointer] = value;
}

static int reset_set(void *chip, u64 value)
{
	reset(chip);
	return 0;
}
DEFINE_DEBUGFS_ATTRIBUTE(reset_fops, NULL, reset_set, "%llu\n");

static u16 ads1115_convert(struct chip *chip)
{
	static const u16 ranges_mv[] = { 6144, 4096, 2048, 1024, 512, 256, 256, 256 };
	static const u16 rates_hz[] = { 8, 16, 32, 64, 128, 250, 475, 860 };
	static const u8 plus[] = { 0, 0, 1, 2, 0, 1, 2, 3 }, minus[] = { 1, 3, 3, 3 };
	u16 config = chip->registers[ADS1115_CONFIG];
	unsigned int mux = FIELD_GET(ADS1115_MUX, config);
	u32 period_us = USEC_PER_SEC / rates_hz[FIELD_GET(ADS1115_RATE, config)];
	s64 input_uv;

	input_uv = mock_player_mean(&chip->player, plus[mux], period_us);
	if (mux < ARRAY_SIZE(minus))
		input_uv -= mock_player_mean(&chip->player, minus[mux], period_us);
	return clip(div_s64(input_uv * -S16_MIN,
			    ranges_mv[FIELD_GET(ADS1115_RANGE, config)] * 1000));
}

/* In single-shot mode it is powered down, and keeps the last result. */
static u16 ads1115_read(struct chip *chip)
{
	if (chip->pointer == ADS1115_CONVERSION &&
	    !(chip->registers[ADS1115_CONFIG] & ADS1115_SINGLE_SHOT))
		chip->registers[ADS1115_CONVERSION] = ads1115_convert(chip);
	return chip->registers[chip->pointer];
}

static void ads1115_write(struct chip *chip, u16 value)
{
	if (chip->pointer != ADS1115_CONFIG) {
		chip->registers[chip->pointer] = value;
	} else if (value & ADS1115_SINGLE_SHOT) {
		chip->registers[ADS1115_CONFIG] = value | ADS1115_START;
		if (value & ADS1115_START)
			chip->registers[ADS1115_CONVERSION] = ads1115_convert(chip);
	} else {
		chip->registers[ADS1115_CONFIG] = value & ~ADS1115_START;
	}
}

static int exchange(struct bus *bus, struct i2c_msg *msg)
{
	struct chip *chip = msg->addr == INA226_ADDRESS ? &bus->ina226 :
			    msg->addr == INA219_ADDRESS ? &bus->ina219 :
			    msg->addr == ADS1115_ADDRESS ? &bus->ads1115 : NULL;
	u16 value;

	if (!chip || mock_player_fails(&chip->player))
		return -ENXIO;
	if (msg->flags & I2C_M_RD) {
		if (msg->len != sizeof(value))
			return -EIO;
		value = chip->read(chip);
		msg->buf[0] = value >> 8;
		msg->buf[1] = value;
		return 0;
	}
	if (msg->len)
		chip->pointer = msg->buf[0] % REGISTERS;
	if (msg->len > sizeof(value))
		chip->write(chip, msg->buf[1] << 8 | msg->buf[2]);
	return 0;
}

static int transfer(struct i2c_adapter *adapter, struct i2c_msg *msgs, int count)
{
	struct bus *bus = container_of(adapter, struct bus, adapter);
	u32 clock_hz = READ_ONCE(bus->clock_hz), clocks = 1;
	int i, ret = 0;

	/* Each message has a start and an address, and one stop ends them. */
	for (i = 0; i < count && !ret; i++) {
		clocks += 1 + (1 + msgs[i].len) * CLOCKS_PER_BYTE;
		ret = exchange(bus, &msgs[i]);
	}
	if (clock_hz)
		usleep_range(clocks * USEC_PER_SEC / clock_hz, clocks * USEC_PER_SEC / clock_hz);
	return ret ?: count;
}

static u32 functionality(struct i2c_adapter *adapter)
{
	return I2C_FUNC_I2C | I2C_FUNC_SMBUS_EMUL;
}

static const struct i2c_algorithm algorithm = {
	.master_xfer = transfer,
	.functionality = functionality,
};

static int add_clients(struct i2c_adapter *adapter)
{
	static const struct i2c_board_info ina226 = { I2C_BOARD_INFO("ina226", INA226_ADDRESS) };
	static const struct i2c_board_info ads1115 = { I2C_BOARD_INFO("ads1115", ADS1115_ADDRESS) };

	return PTR_ERR_OR_ZERO(i2c_new_client_device(adapter, &ina226)) ?:
	       PTR_ERR_OR_ZERO(i2c_new_client_device(adapter, &ads1115));
}

static void set_up(struct chip *chip, u16 (*read)(struct chip *chip),
		   void (*write)(struct chip *chip, u16 value), u8 config_register,
		   u16 config_default)
{
	struct dentry *dir = chip->player.dir;

	chip->read = read;
	chip->write = write;
	chip->config_register = config_register;
	chip->config_default = config_default;
	reset(chip);
	debugfs_create_file_unsafe("reset", 0200, dir, chip, &reset_fops);
	debugfs_create_u16("config", 0400, dir, &chip->registers[config_register]);
	if (write == ina_write)
		debugfs_create_u16("calibration", 0400, dir, &chip->registers[INA_CALIBRATION]);
}

static int probe(struct platform_device *pdev)
{
	struct device *dev = &pdev->dev;
	struct bus *bus = devm_kzalloc(dev, sizeof(*bus), GFP_KERNEL);
	int ret;

	if (!bus)
		return -ENOMEM;
	ret = devm_mock_player_init(dev, &bus->ina226.player, "ina226", 1) ?:
	      devm_mock_player_init(dev, &bus->ina219.player, "ina219", 1) ?:
	      devm_mock_player_init(dev, &bus->ads1115.player, "ads1115", ADS1115_INPUTS);
	if (ret)
		return ret;
	set_up(&bus->ina226, ina226_read, ina_write, INA_CONFIG, INA226_CONFIG_DEFAULT);
	set_up(&bus->ina219, ina219_read, ina_write, INA_CONFIG, INA219_CONFIG_DEFAULT);
	set_up(&bus->ads1115, ads1115_read, ads1115_write, ADS1115_CONFIG, ADS1115_CONFIG_DEFAULT);
	debugfs_create_u32("bus_hz", 0600, bus->ads1115.player.dir, &bus->clock_hz);

	bus->adapter.algo = &algorithm;
	bus->adapter.dev.parent = dev;
	bus->adapter.dev.of_node = dev->of_node;
	strscpy(bus->adapter.name, "bpv-mock", sizeof(bus->adapter.name));
	ret = devm_i2c_add_adapter(dev, &bus->adapter);
	if (ret || dev->of_node)
		return ret;
	return add_clients(&bus->adapter);
}

static const struct of_device_id of_matches[] = {
	{ .compatible = "bpv,mock-i2c" },
	{ }
};

struct platform_driver mock_i2c_driver = {
	.driver = {
		.name = "bpv-mock-i2c",
		.of_match_table = of_matches,
	},
	.probe = probe,
};
