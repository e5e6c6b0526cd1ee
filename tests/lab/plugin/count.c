// SPDX-License-Identifier: GPL-2.0 OR MIT
/*
 * A QEMU plugin that counts an arm64 guest's instructions. For each millisecond of the guest it
 * writes a row of 32-bit numbers: the count of each class, and the size of the console's log.
 *
 * -plugin FILE,output=PATH,console=PATH,milliseconds=N,seed=N
 */
#include <err.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include <glib.h>

#include "disk.h"
#include "qemu.h"

#define ROW_NS 1000000

enum instruction_class {
	INTEGER,
	BRANCH,
	MEMORY,
	VECTOR,
	CLASSES
};

const int qemu_plugin_version = QEMU_PLUGIN_VERSION;

static uint64_t counts[CLASSES];
static struct qemu_timer timer;
static FILE *output;
static char *console_path;
static int64_t rows, last_row;
static uint32_t seed;

/* By the top-level field op0, bits 28 to 25: Arm ARM (DDI 0487), "A64 instruction set encoding". */
static enum instruction_class classify(uint32_t opcode)
{
	unsigned int op0 = opcode >> 25 & 0xf;
	gboolean multiplies = (opcode >> 24 & 0x1f) == 0x1b;

	if ((op0 & 0x5) == 0x4)
		return MEMORY;
	if ((op0 & 0xe) == 0xa)
		return BRANCH;
	return (op0 & 0x7) == 0x7 || multiplies ? VECTOR : INTEGER;
}

static void write_row(void *unused)
{
	uint32_t row[CLASSES + 1];
	struct stat console;

	if (stat(console_path, &console))
		err(EXIT_FAILURE, "%s", console_path);
	for (int i = 0; i < CLASSES; i++)
		row[i] = counts[i];
	row[CLASSES] = console.st_size;
	memset(counts, 0, sizeof(counts));
	if (fwrite(row, sizeof(row), 1, output) != 1 || (++rows == last_row && fclose(output)))
		err(EXIT_FAILURE, "cannot write the counts");
	/* As the power is cut: an orderly end would wait for the disk that is held back. */
	if (rows == last_row)
		_exit(EXIT_SUCCESS);
	timer_mod_ns(&timer, (rows + 1) * ROW_NS);
}

/* Not at installation: a timer cannot be set until the processor runs. */
static void start(void)
{
	timer_init_full(&timer, NULL, QEMU_CLOCK_VIRTUAL, QEMU_SCALE_NS, 0, write_row, NULL);
	timer_mod_ns(&timer, ROW_NS);
	lab_disk_start(seed);
}

static void instrument(uint64_t id, struct qemu_plugin_tb *block)
{
	uint64_t in_block[CLASSES] = { 0 };
	static gboolean started;

	if (!started)
		start();
	started = TRUE;
	for (size_t i = 0; i < qemu_plugin_tb_n_insns(block); i++) {
		uint32_t opcode;

		memcpy(&opcode, qemu_plugin_insn_data(qemu_plugin_tb_get_insn(block, i)),
		       sizeof(opcode));
		in_block[classify(GUINT32_FROM_LE(opcode))]++;
	}
	for (int i = 0; i < CLASSES; i++) {
		if (in_block[i])
			qemu_plugin_register_vcpu_tb_exec_inline(block, QEMU_PLUGIN_INLINE_ADD_U64,
								 &counts[i], in_block[i]);
	}
}

static const char *setting(int argc, char **argv, const char *prefix)
{
	for (int i = 0; i < argc; i++) {
		if (g_str_has_prefix(argv[i], prefix))
			return argv[i] + strlen(prefix);
	}
	errx(EXIT_FAILURE, "the plugin needs %s", prefix);
}

int qemu_plugin_install(uint64_t id, const void *info, int argc, char **argv)
{
	const char *path = setting(argc, argv, "output=");

	console_path = g_strdup(setting(argc, argv, "console="));
	seed = strtoul(setting(argc, argv, "seed="), NULL, 10);
	last_row = strtol(setting(argc, argv, "milliseconds="), NULL, 10);
	if (last_row < 1)
		errx(EXIT_FAILURE, "the plugin needs at least one millisecond");
	output = fopen(path, "we");
	if (!output)
		err(EXIT_FAILURE, "%s", path);
	qemu_plugin_register_vcpu_tb_trans_cb(id, instrument);
	return 0;
}
