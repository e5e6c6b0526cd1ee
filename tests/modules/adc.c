// SPDX-License-Identifier: GPL-2.0
/* Makes and removes ADCs of any description. */
#include <linux/debugfs.h>
#include <linux/module.h>
#include <linux/slab.h>
#include <linux/string.h>

#include "adc.h"
#include "mock.h"

/* iio_str_to_fixpoint() wants the weight of the first decimal. */
#define TENTH_IN_NANO 100000000

static DEFINE_MUTEX(adcs_lock);
static LIST_HEAD(adcs);

static const char *const mode_names[] = {
	[MOCK_ADC_BUFFER] = "buffer",
	[MOCK_ADC_TRIGGER] = "trigger",
	[MOCK_ADC_OWN_TRIGGER] = "own-trigger",
	[MOCK_ADC_POLL] = "poll",
};

struct description {
	char *types;
	u32 rate_hz;
	bool measures_current;
	bool hides_rate;
};

static int parse_type(struct iio_chan_spec *spec, const char *text)
{
	char order, sign;

	if (sscanf(text, "%ce:%c%hhu/%hhu>>%hhu", &order, &sign, &spec->scan_type.realbits,
		   &spec->scan_type.storagebits, &spec->scan_type.shift) != 5)
		return -EINVAL;
	if (!spec->scan_type.realbits || !is_power_of_2(spec->scan_type.storagebits / 8) ||
	    spec->scan_type.storagebits > 64 ||
	    spec->scan_type.realbits + spec->scan_type.shift > spec->scan_type.storagebits)
		return -EINVAL;
	spec->scan_type.sign = sign;
	spec->scan_type.endianness = order == 'b' ? IIO_BE : order == 'l' ? IIO_LE : IIO_CPU;
	return 0;
}

static int describe_channels(struct mock_adc *adc, struct description *description)
{
	const char *type = "le:s16/16>>0";
	unsigned int i;

	for (i = 0; i < adc->channels; i++) {
		adc->specs[i] = (struct iio_chan_spec) {
			.type = description->measures_current ? IIO_CURRENT : IIO_VOLTAGE,
			.indexed = 1,
			.channel = i,
			.scan_index = i,
			.info_mask_separate = BIT(IIO_CHAN_INFO_RAW) | BIT(IIO_CHAN_INFO_SCALE) |
					      BIT(IIO_CHAN_INFO_OFFSET),
			.info_mask_shared_by_all =
				description->hides_rate ? 0 : BIT(IIO_CHAN_INFO_SAMP_FREQ),
		};
		type = strsep(&description->types, ",") ?: type;
		if (parse_type(&adc->specs[i], type))
			return -EINVAL;
	}
	adc->specs[i] = (struct iio_chan_spec)IIO_CHAN_SOFT_TIMESTAMP(i);
	return 0;
}

static int parse_option(struct mock_adc *adc, struct description *description, char *value)
{
	const char *key = strsep(&value, "=");
	int ret;

	if (!value)
		return -EINVAL;
	if (!strcmp(key, "channels"))
		return kstrtouint(value, 10, &adc->channels);
	if (!strcmp(key, "rate"))
		return kstrtou32(value, 10, &description->rate_hz);
	if (!strcmp(key, "timestamps"))
		return kstrtobool(value, &adc->timestamps);
	if (!strcmp(key, "current"))
		return kstrtobool(value, &description->measures_current);
	if (!strcmp(key, "hides_rate"))
		return kstrtobool(value, &description->hides_rate);
	if (!strcmp(key, "burst"))
		return kstrtouint(value, 10, &adc->burst);
	if (!strcmp(key, "scale"))
		return iio_str_to_fixpoint(value, TENTH_IN_NANO, &adc->scale[0], &adc->scale[1]);
	if (!strcmp(key, "offset"))
		return iio_str_to_fixpoint(value, TENTH_IN_NANO, &adc->offset[0], &adc->offset[1]);
	if (!strcmp(key, "type")) {
		description->types = value;
		return 0;
	}
	if (strcmp(key, "mode"))
		return -EINVAL;
	ret = match_string(mode_names, ARRAY_SIZE(mode_names), value);
	if (ret < 0)
		return ret;
	adc->mode = ret;
	return 0;
}

static int parse(struct mock_adc *adc, struct description *description, char *text)
{
	char *option;

	if (strscpy(adc->name, strsep(&text, " "), sizeof(adc->name)) <= 0)
		return -EINVAL;
	adc->channels = 1;
	adc->timestamps = true;
	adc->scale[0] = 1;
	while ((option = strsep(&text, " ")))
		if (*option && parse_option(adc, description, option))
			return -EINVAL;
	if (!adc->channels || adc->channels > MOCK_MAX_INPUTS || !description->rate_hz ||
	    description->rate_hz > MOCK_MAX_RATE_HZ)
		return -EINVAL;
	return describe_channels(adc, description);
}

static struct mock_adc *find(const char *name)
{
	struct mock_adc *adc;

	list_for_each_entry(adc, &adcs, node)
		if (!strcmp(adc->name, name))
			return adc;
	return NULL;
}

static void destroy(struct mock_adc *adc)
{
	platform_device_unregister(adc->pdev);
	mock_player_destroy(&adc->player);
	list_del(&adc->node);
	kfree(adc);
}

static int add(char *text)
{
	struct description description = { .rate_hz = 1000 };
	struct mock_adc *adc = kzalloc(sizeof(*adc), GFP_KERNEL);
	int ret;

	if (!adc)
		return -ENOMEM;
	ret = parse(adc, &description, text);
	if (ret || find(adc->name)) {
		kfree(adc);
		return ret ?: -EEXIST;
	}

	list_add(&adc->node, &adcs);
	mock_player_init(&adc->player, adc->name, adc->channels, description.rate_hz);
	debugfs_create_bool("refuse_start", 0600, adc->player.dir, &adc->refuse_start);
	debugfs_create_u32("jitter_ns", 0600, adc->player.dir, &adc->jitter_ns);
	debugfs_create_u32("busy_ns", 0600, adc->player.dir, &adc->busy_ns);
	debugfs_create_u64("pushed", 0400, adc->player.dir, &adc->pushed);
	debugfs_create_u64("starts", 0400, adc->player.dir, &adc->starts);

	adc->pdev = platform_device_register_data(NULL, adc->name, PLATFORM_DEVID_NONE, &adc,
						  sizeof(adc));
	ret = PTR_ERR_OR_ZERO(adc->pdev);
	if (!ret) {
		/* The bus matches by this name, while sysfs keeps the ADC's. */
		adc->pdev->name = MOCK_ADC_DRIVER;
		ret = device_attach(&adc->pdev->dev);
	}
	if (ret > 0)
		return 0;
	destroy(adc);
	return ret ?: -ENODEV;
}

static int remove(char *name)
{
	struct mock_adc *adc = find(name);

	if (!adc)
		return -ENOENT;
	destroy(adc);
	return 0;
}

static ssize_t command_write(struct file *file, const char __user *data, size_t bytes, loff_t *pos)
{
	int (*command)(char *text) = file->private_data;
	char *text = memdup_user_nul(data, min_t(size_t, bytes, PAGE_SIZE));
	int ret;

	if (IS_ERR(text))
		return PTR_ERR(text);
	mutex_lock(&adcs_lock);
	ret = command(strim(text));
	mutex_unlock(&adcs_lock);
	kfree(text);
	return ret ?: bytes;
}

static const struct file_operations command_fops = {
	.owner = THIS_MODULE,
	.open = simple_open,
	.write = command_write,
};

int mock_adc_init(void)
{
	int ret = platform_driver_register(&mock_adc_driver);

	if (ret)
		return ret;
	debugfs_create_file("add", 0200, mock_debugfs, add, &command_fops);
	debugfs_create_file("remove", 0200, mock_debugfs, remove, &command_fops);
	return 0;
}

void mock_adc_exit(void)
{
	struct mock_adc *adc, *next;

	list_for_each_entry_safe(adc, next, &adcs, node)
		destroy(adc);
	platform_driver_unregister(&mock_adc_driver);
}
