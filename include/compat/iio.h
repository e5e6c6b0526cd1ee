/* SPDX-License-Identifier: GPL-2.0 */
#ifndef BPV_COMPAT_IIO_H
#define BPV_COMPAT_IIO_H

#include <linux/iio/iio.h>

#ifndef HAVE_iio_device_claim_direct
#define iio_device_claim_direct(indio_dev) (!iio_device_claim_direct_mode(indio_dev))
#define iio_device_release_direct(indio_dev) iio_device_release_direct_mode(indio_dev)
#endif

#ifndef HAVE_iio_get_current_scan_type
static inline const struct iio_scan_type *
iio_get_current_scan_type(const struct iio_dev *indio_dev, const struct iio_chan_spec *chan)
{
	return &chan->scan_type;
}
#endif

#ifndef HAVE_iio_get_masklength
#define iio_get_masklength(indio_dev) ((indio_dev)->masklength)
#endif

#endif
