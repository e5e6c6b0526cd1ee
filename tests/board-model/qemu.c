// SPDX-License-Identifier: GPL-2.0 OR MIT
#include "qemu.h"

#include <errno.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "core/error.h"

/* INTA of slot 4 on a q35. */
#define IOAPIC_PIN 20

/* The descriptors are those in qemu_start(). */
#define BOARD_OPTIONS                                          \
	"-M memory-backend=board-ram "                         \
	"-device x-pci-proxy-dev,id=board,fd=20,addr=4 "       \
	"-chardev socket,id=board-qtest,fd=21 "                \
	"-object qtest,id=qtest,chardev=board-qtest,log=none " \
	"-chardev socket,id=board-serial,fd=22 "               \
	"-device isa-serial,chardev=board-serial,index=1 "     \
	"-object memory-backend-memfd,id=board-ram,share=on,size=%s"

enum proxy_command {
	PROXY_SYNC_MEMORY,
	PROXY_RETURN,
	PROXY_CONFIG_WRITE,
	PROXY_CONFIG_READ,
	PROXY_BAR_WRITE,
	PROXY_BAR_READ,
	PROXY_SET_IRQFD,
	PROXY_RESET,
};

struct proxy_header {
	int32_t command;
	uint64_t size;
};

struct proxy_message {
	struct proxy_header header;
	union {
		uint64_t result;
		struct memory_map map;
		struct {
			uint32_t offset, value, width;
		} config;
		struct {
			uint64_t address, value;
			uint32_t width;
		} bar;
	} body;
	int fds[MEMORY_REGIONS];
	size_t fd_count;
};

static char **complete_command(char **command, GError **error)
{
	g_autoptr(GStrvBuilder) builder = g_strv_builder_new();
	g_autofree char *options = NULL;
	g_auto(GStrv) words = NULL;

	for (char **word = command; *word && !words; word++) {
		if (strcmp(*word, "-m") != 0 || !word[1])
			continue;
		options = g_strdup_printf(BOARD_OPTIONS, word[1]);
		words = g_strsplit(options, " ", -1);
	}
	if (!words) {
		(void)bpv_fail(error, "QEMU's command needs a memory size, such as -m 512M");
		return NULL;
	}
	g_strv_builder_addv(builder, (const char **)command);
	g_strv_builder_addv(builder, (const char **)words);
	return g_strv_builder_end(builder);
}

static void end_with_parent(void *unused)
{
	prctl(PR_SET_PDEATHSIG, SIGKILL);
}

bool qemu_start(struct qemu *qemu, char **command, GError **error)
{
	static const int numbers[] = { 20, 21, 22 };
	int *ours[] = { &qemu->proxy, &qemu->qtest, &qemu->serial };
	g_auto(GStrv) words = complete_command(command, error);
	int theirs[G_N_ELEMENTS(ours)];
	bool started;

	if (!words)
		return false;
	for (size_t i = 0; i < G_N_ELEMENTS(ours); i++) {
		int pair[2];

		if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, pair))
			return bpv_fail(error, "socketpair: %s", g_strerror(errno));
		*ours[i] = pair[0];
		theirs[i] = pair[1];
	}
	started = g_spawn_async_with_pipes_and_fds(
		NULL, (const char *const *)words, NULL,
		G_SPAWN_SEARCH_PATH | G_SPAWN_DO_NOT_REAP_CHILD | G_SPAWN_CHILD_INHERITS_STDIN,
		end_with_parent, NULL, -1, -1, -1, theirs, numbers, G_N_ELEMENTS(numbers),
		&qemu->pid, NULL, NULL, NULL, error);
	for (size_t i = 0; i < G_N_ELEMENTS(theirs); i++)
		close(theirs[i]);
	return started;
}

bool qemu_finish(struct qemu *qemu, GError **error)
{
	int status;

	if (waitpid(qemu->pid, &status, 0) < 0)
		return bpv_fail(error, "waitpid: %s", g_strerror(errno));
	return g_spawn_check_wait_status(status, error);
}

void qemu_set_line(struct qemu *qemu, bool high)
{
	if (high == qemu->line_high)
		return;
	qemu->line_high = high;
	qemu->unanswered++;
	dprintf(qemu->qtest, "set_irq_in /machine/q35/ioapic unnamed-gpio-in %d %d\n", IOAPIC_PIN,
		high);
}

bool qemu_read_qtest(struct qemu *qemu)
{
	char text[256];
	ssize_t size = read(qemu->qtest, text, sizeof(text));

	for (ssize_t i = 0; i < size; i++)
		qemu->unanswered -= text[i] == '\n';
	return size > 0;
}

static bool receive(int socket, struct proxy_message *message)
{
	union {
		struct cmsghdr header;
		char space[CMSG_SPACE(sizeof(message->fds))];
	} control;
	struct iovec vector = { &message->header, sizeof(message->header) };
	struct msghdr envelope = {
		.msg_iov = &vector,
		.msg_iovlen = 1,
		.msg_control = &control,
		.msg_controllen = sizeof(control),
	};
	ssize_t size;

	if (recvmsg(socket, &envelope, MSG_WAITALL) != sizeof(message->header) ||
	    message->header.size > sizeof(message->body))
		return false;
	if (CMSG_FIRSTHDR(&envelope)) {
		message->fd_count = (control.header.cmsg_len - CMSG_LEN(0)) / sizeof(int);
		memcpy(message->fds, CMSG_DATA(&control.header), message->fd_count * sizeof(int));
	}
	size = message->header.size;
	return !size || recv(socket, &message->body, size, MSG_WAITALL) == size;
}

static bool reply(int socket, uint64_t result)
{
	struct proxy_message message = { { PROXY_RETURN, sizeof(result) }, .body.result = result };
	ssize_t size = sizeof(message.header) + sizeof(result);

	return write(socket, &message, size) == size;
}

/* The line must be low before the write returns, or the guest takes the interrupt again. */
static bool settle_line(struct qemu *qemu, const struct slot *slot)
{
	qemu_set_line(qemu, slot_interrupting(slot));
	while (!qemu->line_high && qemu->unanswered)
		if (!qemu_read_qtest(qemu))
			return false;
	return true;
}

bool qemu_serve_proxy(struct qemu *qemu, struct slot *slot, struct memory *memory)
{
	struct proxy_message message = { 0 };
	const typeof(message.body.config) *config = &message.body.config;
	const typeof(message.body.bar) *bar = &message.body.bar;

	if (!receive(qemu->proxy, &message))
		return false;
	board_advance(slot->board);
	switch (message.header.command) {
	case PROXY_SYNC_MEMORY:
		memory_replace(memory, &message.body.map, message.fds, message.fd_count);
		return true;
	case PROXY_CONFIG_WRITE:
		slot_write_config(slot, config->offset, config->width, config->value);
		return reply(qemu->proxy, 0);
	case PROXY_CONFIG_READ:
		return reply(qemu->proxy, slot_read_config(slot, config->offset, config->width));
	case PROXY_BAR_WRITE:
		slot_write(slot, bar->address, bar->width, bar->value);
		return settle_line(qemu, slot) && reply(qemu->proxy, 0);
	case PROXY_BAR_READ:
		return reply(qemu->proxy, slot_read(slot, bar->address, bar->width));
	case PROXY_RESET:
		slot_set_present(slot, slot->present);
		return reply(qemu->proxy, 0);
	default:
		for (size_t i = 0; i < message.fd_count; i++)
			close(message.fds[i]);
		return true;
	}
}
