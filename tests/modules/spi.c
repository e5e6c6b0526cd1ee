// SPDX-License-Identifier: GPL-2.0
/* An SPI controller with an MCP3008 and its reference voltage. */
#include <linux/bitfield.h>
#include <linux/module.h>
#include <linux/of.h>
#include <linux/regulator/driver.h>
#include <linux/regulator/machine.h>
#include <linux/spi/spi.h>

#include "mock.h"
#include "player.h"

#define MCP3008_INPUTS		8
#define MCP3008_BITS		10
#define MCP3008_SINGLE_ENDED	BIT(5)
#define MCP3008_CHANNEL		GENMASK(4, 2)
#define REFERENCE_UV		3300000
/* Fixed, so that the supply can name its consumer. */
#define BUS_NUMBER		9

struct mcp3008 {
	struct mock_player player;
	u16 code;
};

static u16 convert(struct mock_player *player, u8 command)
{
	unsigned int channel = FIELD_GET(MCP3008_CHANNEL, command);
	s64 input_uv = mock_player_read_now(player, channel);

	if (!(command & MCP3008_SINGLE_ENDED))
		input_uv -= mock_player_read_now(player, channel ^ 1);
	return clamp_t(s64, div_s64(input_uv * (1 << MCP3008_BITS), REFERENCE_UV), 0,
		       (1 << MCP3008_BITS) - 1);
}

/* The driver sends a byte that ends where the result starts, and then reads two. */
static int transfer_one(struct spi_controller *controller, struct spi_device *spi,
			struct spi_transfer *transfer)
{
	struct mcp3008 *chip = spi_controller_get_devdata(controller);

	if (mock_player_fails(&chip->player))
		return -EIO;
	if (transfer->tx_buf && transfer->len == sizeof(u8))
		chip->code = convert(&chip->player, *(const u8 *)transfer->tx_buf);
	else if (transfer->rx_buf && transfer->len == sizeof(__be16))
		*(__be16 *)transfer->rx_buf = cpu_to_be16(chip->code << (16 - MCP3008_BITS));
	else
		return -EINVAL;
	return 0;
}

static int add_reference(struct device *dev)
{
	static const struct regulator_ops no_ops;
	static const struct regulator_desc description = {
		.name = "bpv-mock-vref",
		.type = REGULATOR_VOLTAGE,
		.ops = &no_ops,
		.n_voltages = 1,
		.fixed_uV = REFERENCE_UV,
	};
	static struct regulator_consumer_supply supply =
		REGULATOR_SUPPLY("vref", "spi" __stringify(BUS_NUMBER) ".0");
	static const struct regulator_init_data init_data = {
		.constraints.always_on = true,
		.consumer_supplies = &supply,
		.num_consumer_supplies = 1,
	};
	struct regulator_config config = { .dev = dev, .init_data = &init_data };

	return PTR_ERR_OR_ZERO(devm_regulator_register(dev, &description, &config));
}

static int probe(struct platform_device *pdev)
{
	struct spi_board_info board_info = { .modalias = "mcp3008", .max_speed_hz = 1000000 };
	struct device *dev = &pdev->dev;
	struct spi_controller *controller;
	struct mcp3008 *chip;
	int ret;

	controller = devm_spi_alloc_host(dev, sizeof(*chip));
	if (!controller)
		return -ENOMEM;
	chip = spi_controller_get_devdata(controller);
	controller->dev.of_node = dev->of_node;
	controller->bus_num = BUS_NUMBER;
	controller->num_chipselect = 2;
	controller->transfer_one = transfer_one;

	ret = devm_mock_player_init(dev, &chip->player, "mcp3008", MCP3008_INPUTS) ?:
	      (dev->of_node ? 0 : add_reference(dev)) ?:
	      devm_spi_register_controller(dev, controller);
	if (ret || dev->of_node)
		return ret;
	return spi_new_device(controller, &board_info) ? 0 : -ENODEV;
}

static const struct of_device_id of_matches[] = {
	{ .compatible = "bpv,mock-spi" },
	{ }
};

struct platform_driver mock_spi_driver = {
	.driver = {
		.name = "bpv-mock-spi",
		.of_match_table = of_matches,
	},
	.probe = probe,
};
