// SPDX-License-Identifier: GPL-2.0
#include <linux/bitmap.h>
#include <linux/iio/buffer.h>

#include "layout.h"

static bool is_valid(struct iio_dev *adc, const unsigned long *mask)
{
	return !adc->setup_ops->validate_scan_mask || adc->setup_ops->validate_scan_mask(adc, mask);
}

/* Widens @mask as the core will. */
static bool widen(struct iio_dev *adc, unsigned long *mask)
{
	const unsigned long *available = adc->available_scan_masks;
	unsigned int bits = iio_get_masklength(adc);

	if (!available)
		return is_valid(adc, mask);
	for (; *available; available += BITS_TO_LONGS(bits)) {
		if (bitmap_subset(mask, available, bits)) {
			bitmap_copy(mask, available, bits);
			return is_valid(adc, mask);
		}
	}
	return false;
}

static void add_wanted(const struct bpv_intake *intake, unsigned long *mask)
{
	struct iio_dev *adc = intake->adc;

	for (unsigned int i = 0; i < intake->channel_count; i++)
		__set_bit(intake->channels[i]->scan_index, mask);
	if (!(bpv_adc_quirks(adc) & BPV_QUIRK_WHOLE_SCAN))
		return;
	for (int i = 0; i < adc->num_channels; i++)
		if (adc->channels[i].scan_index >= 0 && adc->channels[i].type != IIO_TIMESTAMP)
			__set_bit(adc->channels[i].scan_index, mask);
}

bool bpv_layout_choose(const struct bpv_intake *intake, unsigned long *mask)
{
	unsigned int bits = iio_get_masklength(intake->adc);

	for (unsigned int i = 0; i < intake->channel_count; i++)
		if (intake->channels[i]->scan_index < 0 || intake->channels[i]->scan_index >= bits)
			return false;

	if (intake->shared_mask) {
		bitmap_copy(mask, intake->shared_mask, bits);
		add_wanted(intake, mask);
		if (widen(intake->adc, mask))
			return true;
		bitmap_zero(mask, bits);
	}
	add_wanted(intake, mask);
	return widen(intake->adc, mask);
}

static unsigned int storage_bytes(struct iio_dev *adc, unsigned int scan_index)
{
	for (int i = 0; i < adc->num_channels; i++) {
		const struct iio_scan_type *type;

		if (adc->channels[i].scan_index != scan_index)
			continue;
		type = bpv_adc_scan_type(adc, &adc->channels[i]);
		if (!IS_ERR(type))
			return type->storagebits / BITS_PER_BYTE * max_t(u8, type->repeat, 1);
	}
	return 0;
}

unsigned int bpv_layout_measure(struct iio_dev *adc, const unsigned long *mask, unsigned int last,
				unsigned int *offsets)
{
	unsigned int index, end = 0;

	for_each_set_bit(index, mask, last + 1) {
		unsigned int bytes = storage_bytes(adc, index) ?: 1;

		end = ALIGN(end, bytes);
		if (offsets)
			offsets[index] = end;
		end += bytes;
	}
	return end;
}

bool bpv_layout_has_timestamp(const struct iio_dev *adc)
{
	for (int i = 0; i < adc->num_channels; i++)
		if (adc->channels[i].type == IIO_TIMESTAMP && adc->channels[i].scan_index >= 0)
			return true;
	return false;
}

/*
 * The core never has the union of its buffers' masks validated. Drivers that take one channel at
 * a time then read the lowest.
 */
bool bpv_layout_keeps_channels(struct iio_dev *adc, const unsigned long *mask)
{
	unsigned int bits = iio_get_masklength(adc);

	return is_valid(adc, adc->active_scan_mask) ||
	       find_last_bit(mask, bits) == find_first_bit(adc->active_scan_mask, bits);
}

/* The core looks for the timestamp right after a buffer's last channel, not after the scan's. */
bool bpv_layout_keeps_timestamp(struct iio_dev *adc, const unsigned long *mask)
{
	unsigned int last = find_last_bit(mask, iio_get_masklength(adc));
	unsigned int end = bpv_layout_measure(adc, adc->active_scan_mask, last, NULL);

	return ALIGN(end, sizeof(s64)) == adc->scan_bytes - sizeof(s64);
}
