// SPDX-License-Identifier: GPL-2.0
/*
 * IIO driver for the analog inputs of the ACCES mPCIe-AIO16-16F: two ADAS3022
 * ADCs of eight single-ended inputs each, behind an FPGA with a FIFO and DMA.
 */
#include <compat/iio.h>
#include <linux/bitfield.h>
#include <linux/delay.h>
#include <linux/iio/sysfs.h>
#include <linux/iopoll.h>
#include <linux/log2.h>
#include <linux/math64.h>
#include <linux/module.h>
#include <linux/units.h>

#include "aio.h"

#define AIO_RESET_TIMEOUT_US	(100 * USEC_PER_MSEC)
#define AIO_RESET_SETTLE_US	1000
#define AIO_CONVERSION_US	30
#define AIO_CONVERSION_TIMEOUT_US (10 * USEC_PER_MSEC)

#define AIO_DEFAULT_HZ		1000
#define AIO_DEFAULT_GAIN	1
#define AIO_GAIN_12V		0
#define AIO_GAIN_10V		7

/* Millivolts a step, by gain code: the full scale over 32768. Code 6 is invalid. */
static const int aio_scales_nano[] = {
	750000000, 312500000, 156250000, 78125000, 39062500, 19531250, 0, 625000000,
};

static const int aio_scales_available[] = {
	0, 19531250,	/* +-0.64 V */
	0, 39062500,	/* +-1.28 V */
	0, 78125000,	/* +-2.56 V */
	0, 156250000,	/* +-5.12 V */
	0, 312500000,	/* +-10.24 V */
	0, 625000000,	/* +-10 V */
	0, 750000000,	/* +-12 V */
};

static const int aio_all_codes[] = { S16_MIN, 1, S16_MAX };
/* The two widest scales are for differential spans. A single-ended input may use this much. */
static const int aio_single_ended_codes[] = { -16000, 1, 16000 };

static const int aio_rate_range[] = { 1, 1, AIO_MAX_ROW_HZ };

#define AIO_CHANNEL(n) {							\
	.type = IIO_VOLTAGE,							\
	.indexed = 1,								\
	.channel = n,								\
	.datasheet_name = "ADC" #n,						\
	.info_mask_separate = BIT(IIO_CHAN_INFO_RAW) | BIT(IIO_CHAN_INFO_SCALE),\
	.info_mask_separate_available = BIT(IIO_CHAN_INFO_RAW),			\
	.info_mask_shared_by_type_available = BIT(IIO_CHAN_INFO_SCALE),		\
	.info_mask_shared_by_all = BIT(IIO_CHAN_INFO_SAMP_FREQ),		\
	.info_mask_shared_by_all_available = BIT(IIO_CHAN_INFO_SAMP_FREQ),	\
	.scan_index = n,							\
	.scan_type = {								\
		.sign = 's',							\
		.realbits = 16,							\
		.storagebits = 16,						\
		.endianness = IIO_CPU,						\
	},									\
}

static const struct iio_chan_spec aio_channels[] = {
	AIO_CHANNEL(0), AIO_CHANNEL(1), AIO_CHANNEL(2), AIO_CHANNEL(3),
	AIO_CHANNEL(4), AIO_CHANNEL(5), AIO_CHANNEL(6), AIO_CHANNEL(7),
	AIO_CHANNEL(8), AIO_CHANNEL(9), AIO_CHANNEL(10), AIO_CHANNEL(11),
	AIO_CHANNEL(12), AIO_CHANNEL(13), AIO_CHANNEL(14), AIO_CHANNEL(15),
	IIO_CHAN_SOFT_TIMESTAMP(AIO_CHANNELS),
};

enum { AIO_MPCIE_AIO, AIO_MPCIE_AI, AIO_MPCIE_AIO_DS, AIO_PCIE_ADIO };

static const struct {
	const char *name;
	bool untested;
} aio_models[] = {
	[AIO_MPCIE_AIO] = { "mpcie-aio16-16f" },
	/* The vendor's library drives these in the same way. */
	[AIO_MPCIE_AI] = { "mpcie-ai16-16f", .untested = true },
	[AIO_MPCIE_AIO_DS] = { "mpcie-aio16-16fds", .untested = true },
	[AIO_PCIE_ADIO] = { "pcie-adio16-16f", .untested = true },
};

static int aio_reset(struct aio_board *board)
{
	u32 reset;
	int ret;

	writeb(AIO_DMA_ABORT, board->dma + AIO_DMA_COMMAND);
	readl(board->dma + AIO_DMA_COMMAND);
	writel(AIO_RESET_BOARD, board->regs + AIO_RESET);
	ret = readl_poll_timeout(board->regs + AIO_RESET, reset, !(reset & AIO_RESET_BOARD),
				 AIO_RESET_SETTLE_US, AIO_RESET_TIMEOUT_US);
	if (ret)
		return ret;

	fsleep(AIO_RESET_SETTLE_US);
	writel(0, board->regs + AIO_EXTERNAL);
	aio_halt(board);

	return 0;
}

static int aio_convert(struct aio_board *board, unsigned int channel, int *value)
{
	void __iomem *reg = board->regs + AIO_CONTROL(channel / AIO_ADC_INPUTS);
	u32 control = AIO_CONTROL_FIXED | AIO_CONTROL_SINGLE_ENDED | AIO_CONTROL_NORMAL_SPEED |
		      FIELD_PREP(AIO_CONTROL_INPUT, channel % AIO_ADC_INPUTS) |
		      FIELD_PREP(AIO_CONTROL_GAIN, board->gains[channel]);
	u32 words, word;
	int ret;

	aio_halt(board);
	writel(0, board->regs + AIO_DIVISOR);
	writel(control | AIO_CONTROL_LOAD | AIO_CONTROL_GO, reg);
	ret = read_poll_timeout(readl, words, words, AIO_CONVERSION_US, AIO_CONVERSION_TIMEOUT_US,
				true, board->regs + AIO_FIFO_COUNT);
	word = readl(board->regs + AIO_FIFO_DATA);
	writel(control, reg);
	if (ret)
		return ret;

	if ((word & AIO_WORD_INVALID) || FIELD_GET(AIO_WORD_CHANNEL, word) != channel)
		return -EIO;

	*value = (s16)FIELD_GET(AIO_WORD_VALUE, word);

	return IIO_VAL_INT;
}

static int aio_read_raw(struct iio_dev *indio_dev, const struct iio_chan_spec *chan,
			int *val, int *val2, long info)
{
	struct aio_board *board = iio_priv(indio_dev);
	u64 rate_uhz;
	int ret;

	switch (info) {
	case IIO_CHAN_INFO_RAW:
		if (!iio_device_claim_direct(indio_dev))
			return -EBUSY;

		ret = aio_convert(board, chan->channel, val);
		iio_device_release_direct(indio_dev);
		return ret;
	case IIO_CHAN_INFO_SCALE:
		*val = 0;
		*val2 = aio_scales_nano[READ_ONCE(board->gains[chan->channel])];
		return IIO_VAL_INT_PLUS_NANO;
	case IIO_CHAN_INFO_SAMP_FREQ:
		rate_uhz = div_u64((u64)board->clock_hz * MICRO, READ_ONCE(board->scan_ticks));
		*val = div_s64_rem(rate_uhz, MICRO, val2);
		return IIO_VAL_INT_PLUS_MICRO;
	default:
		return -EINVAL;
	}
}

static int aio_read_avail(struct iio_dev *indio_dev, const struct iio_chan_spec *chan,
			  const int **vals, int *type, int *length, long info)
{
	struct aio_board *board = iio_priv(indio_dev);
	u8 gain = READ_ONCE(board->gains[chan->channel]);

	switch (info) {
	case IIO_CHAN_INFO_RAW:
		*vals = gain == AIO_GAIN_10V || gain == AIO_GAIN_12V ? aio_single_ended_codes :
								       aio_all_codes;
		*type = IIO_VAL_INT;
		return IIO_AVAIL_RANGE;
	case IIO_CHAN_INFO_SCALE:
		*vals = aio_scales_available;
		*length = ARRAY_SIZE(aio_scales_available);
		*type = IIO_VAL_INT_PLUS_NANO;
		return IIO_AVAIL_LIST;
	case IIO_CHAN_INFO_SAMP_FREQ:
		*vals = aio_rate_range;
		*type = IIO_VAL_INT;
		return IIO_AVAIL_RANGE;
	default:
		return -EINVAL;
	}
}

/* The nearest period that 8, 4, 2 or 1 inputs can share evenly: as many as are fast enough. */
static u32 aio_scan_ticks(const struct aio_board *board, u64 rate_uhz)
{
	u32 ticks = DIV64_U64_ROUND_CLOSEST((u64)board->clock_hz * MICRO, rate_uhz);
	u32 inputs = clamp_t(u32, ticks / board->min_divisor, 1, AIO_ADC_INPUTS);

	inputs = rounddown_pow_of_two(inputs);

	return max(DIV_ROUND_CLOSEST(ticks, inputs), board->min_divisor) * inputs;
}

static int aio_set_rate(struct iio_dev *indio_dev, int hz, int micro)
{
	struct aio_board *board = iio_priv(indio_dev);
	u64 rate_uhz = (u64)hz * MICRO + micro;
	u32 ticks;

	if (hz < 1 || rate_uhz > (u64)AIO_MAX_ROW_HZ * MICRO)
		return -EINVAL;

	ticks = aio_scan_ticks(board, rate_uhz);
	if (ticks == READ_ONCE(board->scan_ticks))
		return 0;

	if (!iio_device_claim_direct(indio_dev))
		return -EBUSY;

	WRITE_ONCE(board->scan_ticks, ticks);
	iio_device_release_direct(indio_dev);

	return 0;
}

static int aio_set_scale(struct iio_dev *indio_dev, unsigned int channel, int whole, int nano)
{
	struct aio_board *board = iio_priv(indio_dev);
	unsigned int gain;

	for (gain = 0; gain < ARRAY_SIZE(aio_scales_nano); gain++)
		if (aio_scales_nano[gain] == nano)
			break;
	if (whole || !nano || gain == ARRAY_SIZE(aio_scales_nano))
		return -EINVAL;

	if (gain == READ_ONCE(board->gains[channel]))
		return 0;

	if (!iio_device_claim_direct(indio_dev))
		return -EBUSY;

	WRITE_ONCE(board->gains[channel], gain);
	iio_device_release_direct(indio_dev);

	return 0;
}

static int aio_write_raw(struct iio_dev *indio_dev, const struct iio_chan_spec *chan,
			 int val, int val2, long info)
{
	switch (info) {
	case IIO_CHAN_INFO_SCALE:
		return aio_set_scale(indio_dev, chan->channel, val, val2);
	case IIO_CHAN_INFO_SAMP_FREQ:
		return aio_set_rate(indio_dev, val, val2);
	default:
		return -EINVAL;
	}
}

static int aio_write_raw_get_fmt(struct iio_dev *indio_dev, const struct iio_chan_spec *chan,
				 long info)
{
	return info == IIO_CHAN_INFO_SCALE ? IIO_VAL_INT_PLUS_NANO : IIO_VAL_INT_PLUS_MICRO;
}

static ssize_t aio_show_counter(struct aio_stream *stream, const u64 *counter, char *buf)
{
	u64 value;

	spin_lock_irq(&stream->lock);
	value = *counter;
	spin_unlock_irq(&stream->lock);

	return sysfs_emit(buf, "%llu\n", value);
}

static ssize_t gap_count_show(struct device *dev, struct device_attribute *attr, char *buf)
{
	struct aio_board *board = iio_priv(dev_to_iio_dev(dev));

	return aio_show_counter(&board->stream, &board->stream.gaps, buf);
}

static ssize_t lost_scan_count_show(struct device *dev, struct device_attribute *attr, char *buf)
{
	struct aio_board *board = iio_priv(dev_to_iio_dev(dev));

	return aio_show_counter(&board->stream, &board->stream.lost_scans, buf);
}

static ssize_t invalid_word_count_show(struct device *dev, struct device_attribute *attr, char *buf)
{
	struct aio_board *board = iio_priv(dev_to_iio_dev(dev));

	return aio_show_counter(&board->stream, &board->stream.invalid_words, buf);
}

static IIO_DEVICE_ATTR_RO(gap_count, 0);
static IIO_DEVICE_ATTR_RO(invalid_word_count, 0);
static IIO_DEVICE_ATTR_RO(lost_scan_count, 0);

static struct attribute *aio_attributes[] = {
	&iio_dev_attr_gap_count.dev_attr.attr,
	&iio_dev_attr_invalid_word_count.dev_attr.attr,
	&iio_dev_attr_lost_scan_count.dev_attr.attr,
	NULL
};

static const struct attribute_group aio_attribute_group = {
	.attrs = aio_attributes,
};

static const struct iio_info aio_info = {
	.attrs = &aio_attribute_group,
	.read_raw = aio_read_raw,
	.read_avail = aio_read_avail,
	.write_raw = aio_write_raw,
	.write_raw_get_fmt = aio_write_raw_get_fmt,
	.update_scan_mode = aio_stream_plan,
};

static int aio_probe(struct pci_dev *pdev, const struct pci_device_id *id)
{
	struct device *dev = &pdev->dev;
	struct iio_dev *indio_dev;
	struct aio_board *board;
	int ret;

	indio_dev = devm_iio_device_alloc(dev, sizeof(*board));
	if (!indio_dev)
		return -ENOMEM;

	board = iio_priv(indio_dev);
	board->pdev = pdev;
	board->indio_dev = indio_dev;
	pci_set_drvdata(pdev, board);

	if (aio_models[id->driver_data].untested)
		dev_notice(dev, "the driver is untested on the %s\n",
			   aio_models[id->driver_data].name);

	ret = pcim_enable_device(pdev);
	if (ret)
		return dev_err_probe(dev, ret, "cannot enable the device\n");

	ret = pcim_iomap_regions(pdev, BIT(AIO_DMA_BAR) | BIT(AIO_REG_BAR), KBUILD_MODNAME);
	if (ret)
		return dev_err_probe(dev, ret, "cannot map the registers\n");

	board->dma = pcim_iomap_table(pdev)[AIO_DMA_BAR];
	board->regs = pcim_iomap_table(pdev)[AIO_REG_BAR];

	ret = aio_reset(board);
	if (ret)
		return dev_err_probe(dev, ret, "the board does not come out of reset\n");

	board->clock_hz = readl(board->regs + AIO_BASE_CLOCK);
	if (board->clock_hz < AIO_MAX_ROW_HZ || board->clock_hz > INT_MAX)
		return dev_err_probe(dev, -ENODEV, "implausible base clock of %u Hz\n",
				     board->clock_hz);

	board->min_divisor = DIV_ROUND_UP(board->clock_hz, AIO_MAX_ROW_HZ);
	board->scan_ticks = aio_scan_ticks(board, (u64)AIO_DEFAULT_HZ * MICRO);
	memset(board->gains, AIO_DEFAULT_GAIN, sizeof(board->gains));

	indio_dev->name = aio_models[id->driver_data].name;
	indio_dev->info = &aio_info;
	indio_dev->modes = INDIO_DIRECT_MODE;
	indio_dev->channels = aio_channels;
	indio_dev->num_channels = ARRAY_SIZE(aio_channels);

	ret = aio_stream_init(board);
	if (ret)
		return dev_err_probe(dev, ret, "cannot set up buffered capture\n");

	return devm_iio_device_register(dev, indio_dev);
}

/* The next kernel must not find the DMA engine running. */
static void aio_shutdown(struct pci_dev *pdev)
{
	aio_stream_suspend(pci_get_drvdata(pdev));
}

static int aio_suspend(struct device *dev)
{
	aio_stream_suspend(dev_get_drvdata(dev));

	return 0;
}

static int aio_resume(struct device *dev)
{
	struct aio_board *board = dev_get_drvdata(dev);
	int ret;

	ret = aio_reset(board);
	if (ret || !iio_buffer_enabled(board->indio_dev))
		return ret;

	return aio_stream_resume(board);
}

static DEFINE_SIMPLE_DEV_PM_OPS(aio_pm_ops, aio_suspend, aio_resume);

static const struct pci_device_id aio_ids[] = {
	{ PCI_VDEVICE(ACCESSIO, 0xc0e8), .driver_data = AIO_MPCIE_AIO },
	{ PCI_VDEVICE(ACCESSIO, 0x80e8), .driver_data = AIO_MPCIE_AI },
	{ PCI_VDEVICE(ACCESSIO, 0xc0eb), .driver_data = AIO_MPCIE_AIO_DS },
	{ PCI_VDEVICE(ACCESSIO, 0xc2ec), .driver_data = AIO_PCIE_ADIO },
	{ }
};
MODULE_DEVICE_TABLE(pci, aio_ids);

static struct pci_driver aio_driver = {
	.name = KBUILD_MODNAME,
	.id_table = aio_ids,
	.probe = aio_probe,
	.shutdown = aio_shutdown,
	.driver.pm = pm_sleep_ptr(&aio_pm_ops),
};

static int aio_is_absent(struct device *dev, const void *unused)
{
	return READ_ONCE(dev->driver) == &aio_driver.driver &&
	       !pci_device_is_present(to_pci_dev(dev));
}

/*
 * Few Mini PCIe slots report removal, and only unbinding wakes the readers of a
 * board that is gone. The work belongs to no board, because it frees them.
 */
static void aio_unbind_absent(struct work_struct *work)
{
	struct device *dev;

	while ((dev = bus_find_device(&pci_bus_type, NULL, NULL, aio_is_absent))) {
		dev_err(dev, "the board is gone\n");
		device_release_driver(dev);
		put_device(dev);
	}
}

static DECLARE_WORK(aio_removal_work, aio_unbind_absent);

void aio_report_removal(void)
{
	schedule_work(&aio_removal_work);
}

static int __init aio_init(void)
{
	return pci_register_driver(&aio_driver);
}
module_init(aio_init);

static void __exit aio_exit(void)
{
	pci_unregister_driver(&aio_driver);
	cancel_work_sync(&aio_removal_work);
}
module_exit(aio_exit);

MODULE_DESCRIPTION("ACCES mPCIe-AIO16-16F analog inputs");
MODULE_LICENSE("GPL");
