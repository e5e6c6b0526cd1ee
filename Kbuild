# SPDX-License-Identifier: GPL-2.0
subdir-ccflags-y := -I$(src)/include/uapi -I$(src)/include

# Distributions backport, so a version number does not say what a kernel offers. Its headers do.
# $(call have,HEADER,NAME) defines HAVE_name if HEADER has NAME outside its comments.
have = $(shell grep -sEv '^\s*(/\*|\*(\s|/|$$))' $(srctree)/include/$(1) | \
	grep -qw $(2) && echo -DHAVE_$(2))

# A guard is a declaration among statements, of which kernels without guards warn.
subdir-ccflags-y += $(or $(call have,linux/cleanup.h,scoped_guard),-Wno-declaration-after-statement)
subdir-ccflags-y += $(call have,linux/hrtimer.h,hrtimer_setup)
subdir-ccflags-y += $(call have,linux/i2c.h,probe_new)
subdir-ccflags-y += $(call have,linux/iio/iio.h,iio_device_claim_direct)
subdir-ccflags-y += $(call have,linux/iio/iio.h,iio_get_current_scan_type)
subdir-ccflags-y += $(call have,linux/iio/iio.h,iio_get_masklength)
subdir-ccflags-y += $(call have,net/genetlink.h,genl_info_dump)

obj-m += kernel/ kernel/acces/ kernel/ina2xx/
obj-$(CONFIG_BPV_TEST_MODULES) += tests/modules/
