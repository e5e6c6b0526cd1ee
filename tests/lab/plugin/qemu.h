/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* What the plugin uses of QEMU 7.2, for which Debian 12 has no headers. */
#ifndef LAB_QEMU_H
#define LAB_QEMU_H

#include <stddef.h>
#include <stdint.h>

/* Version 1 of the plugin interface. */
#define QEMU_PLUGIN_VERSION 1
#define QEMU_PLUGIN_INLINE_ADD_U64 0

struct qemu_plugin_tb;
struct qemu_plugin_insn;

int qemu_plugin_install(uint64_t id, const void *info, int argc, char **argv);
void qemu_plugin_register_vcpu_tb_trans_cb(uint64_t id,
					   void (*callback)(uint64_t, struct qemu_plugin_tb *));
void qemu_plugin_register_vcpu_tb_exec_inline(struct qemu_plugin_tb *block, int operation,
					      void *counter, uint64_t amount);
size_t qemu_plugin_tb_n_insns(const struct qemu_plugin_tb *block);
struct qemu_plugin_insn *qemu_plugin_tb_get_insn(const struct qemu_plugin_tb *block, size_t index);
const void *qemu_plugin_insn_data(const struct qemu_plugin_insn *instruction);

/* Internals that Debian's build exports for its modules. */
#define QEMU_CLOCK_VIRTUAL 1
#define QEMU_SCALE_NS 1

struct qemu_timer {
	uint64_t opaque[16]; /* QEMU uses 6 */
};

void timer_init_full(struct qemu_timer *timer, void *group, int clock, int scale, int attributes,
		     void (*callback)(void *), void *argument);
void timer_mod_ns(struct qemu_timer *timer, int64_t at_ns);

/* Finishes all disk requests, and holds new ones back until the end. */
void bdrv_drain_all_begin(void);
void bdrv_drain_all_end(void);

#endif
