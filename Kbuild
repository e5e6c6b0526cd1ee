# SPDX-License-Identifier: GPL-2.0
subdir-ccflags-y := -I$(src)/include/uapi

obj-m += kernel/ kernel/acces/
obj-$(CONFIG_BPV_TEST_MODULES) += tests/modules/
