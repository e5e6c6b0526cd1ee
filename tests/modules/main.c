// SPDX-License-Identifier: GPL-2.0
/* Hardware for the kselftests. tests/kselftest/lib/mock.h describes its controls. */
#include <linux/debugfs.h>
#include <linux/module.h>

#include "mock.h"

static struct dentry *root;

static int __init mock_init(void)
{
	int ret;

	root = debugfs_create_dir("bpv-mock", NULL);
	ret = mock_adc_init(root);
	if (ret)
		debugfs_remove(root);
	return ret;
}
module_init(mock_init);

static void __exit mock_exit(void)
{
	mock_adc_exit();
	debugfs_remove(root);
}
module_exit(mock_exit);

MODULE_DESCRIPTION("Mock ADCs for bpv's tests");
MODULE_LICENSE("GPL");
