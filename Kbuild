# SPDX-License-Identifier: GPL-2.0
subdir-ccflags-y := -I$(src)/include/uapi

obj-m += $(patsubst $(src)/%Kbuild,%,$(wildcard $(src)/kernel/Kbuild $(src)/kernel/acces/Kbuild))
obj-$(CONFIG_BPV_TEST_MODULES) += tests/modules/
