/* SPDX-License-Identifier: GPL-2.0 */
#ifndef BPV_MOCK_H
#define BPV_MOCK_H

struct dentry;

/* Each part keeps its controls under @root. */
int mock_adc_init(struct dentry *root);
void mock_adc_exit(void);

#endif
