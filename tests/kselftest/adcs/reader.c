// SPDX-License-Identifier: GPL-2.0 OR MIT
#include "reader.h"

#include "kselftest/lib/system.h"

void stalled_reader_start(const char *adc)
{
	g_autofree char *folder = iio_folder(adc);

	shell("for file in %s/scan_elements/*_en; do echo 1 >$file; done", folder);
	attribute_write(folder, "buffer/length", "16");
	attribute_write(folder, "buffer/enable", "1");
}

void stalled_reader_stop(const char *adc)
{
	g_autofree char *folder = iio_folder(adc);

	attribute_write(folder, "buffer/enable", "0");
}
