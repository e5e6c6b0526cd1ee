// SPDX-License-Identifier: GPL-2.0 OR MIT
/* Seeded, malformed requests to a module that is capturing. Set BPV_SEED to try others. */
#include <kselftest_harness.h>

#include "input/netlink/message.h"
#include "ramp.h"

#define ROUNDS 20000
#define MAX_REQUEST_BYTES 200000
#define LASTING_RATE_HZ 2000

struct fuzzer {
	GRand *random;
	GByteArray *bytes;
	int fd, family;
	uint64_t window;
};

/* What each command takes, so that most requests get past the policy. */
static const uint8_t accepted[][14] = {
	[BPV_CMD_SET_WATCH] = { BPV_A_NAME, BPV_A_ADC, BPV_A_CHANNEL, BPV_A_RATE_MILLIHZ,
				BPV_A_AVERAGE, BPV_A_HISTORY_MS, BPV_A_SHUNT_UOHM, BPV_A_GAIN,
				BPV_A_THRESHOLD, BPV_A_NO_THRESHOLD, BPV_A_LENGTH_US, BPV_A_LEAD_US,
				BPV_A_BUDGET_BYTES },
	[BPV_CMD_STOP_WATCH] = { BPV_A_NAME, BPV_A_FORCE },
	[BPV_CMD_DEL_WATCH] = { BPV_A_NAME, BPV_A_FORCE },
	[BPV_CMD_GET_WATCH] = { BPV_A_NAME },
	[BPV_CMD_GET_LEVELS] = { BPV_A_QUERY, BPV_A_QUERY },
	[BPV_CMD_OPEN_WINDOW] = { BPV_A_NAME, BPV_A_EDGE_NS, BPV_A_WARM, BPV_A_SKIPPED_US },
	[BPV_CMD_GET_SAMPLES] = { BPV_A_WINDOW, BPV_A_OFFSET },
	[BPV_CMD_ACK_WINDOW] = { BPV_A_WINDOW },
	[BPV_CMD_PUBLISH] = { BPV_A_ALERT_CODE, BPV_A_ALERT_JSON, BPV_A_ALERT_TEXT, BPV_A_NAME,
			      BPV_A_ALERT_VERDICT, BPV_A_ALERT_TIME_US },
	[BPV_CMD_GET_ALERT] = { BPV_A_ALERT_SEQ },
	[BPV_CMD_NOTICE] = {},
};

static int below(struct fuzzer *fuzzer, int limit)
{
	return g_rand_int_range(fuzzer->random, 0, limit);
}

/* Of any size, and often at an end of a type's range. */
static uint64_t any_number(struct fuzzer *fuzzer, int bits)
{
	uint64_t power = 1ULL << below(fuzzer, bits);

	switch (below(fuzzer, 6)) {
	case 0:
		return -power;
	case 1:
		return power - 1;
	default:
		return power | (g_rand_int(fuzzer->random) & (power - 1));
	}
}

static void append(struct fuzzer *fuzzer, const void *data, size_t size)
{
	g_byte_array_append(fuzzer->bytes, data, size);
}

static void append_text(struct fuzzer *fuzzer, const char *prefix, int choices)
{
	g_autofree char *text = g_strdup_printf("%s%d", prefix, below(fuzzer, choices));

	append(fuzzer, text, strlen(text) + 1);
}

static void append_filler(struct fuzzer *fuzzer, size_t size)
{
	g_autofree char *text = g_strnfill(size, 'x');

	append(fuzzer, text, size + 1);
}

static void append_value(struct fuzzer *fuzzer, int type)
{
	uint64_t wide[2] = { any_number(fuzzer, 64), any_number(fuzzer, 64) };
	uint32_t narrow[3] = { any_number(fuzzer, 32), any_number(fuzzer, 10), below(fuzzer, 2) };

	switch (type) {
	case BPV_A_NAME:
		return append_text(fuzzer, "watch", 4);
	case BPV_A_ADC:
		return append_text(fuzzer, "adc", 3);
	case BPV_A_CHANNEL:
		return append_text(fuzzer, "voltage", 2);
	case BPV_A_ALERT_CODE:
	case BPV_A_ALERT_TEXT:
	case BPV_A_ALERT_JSON:
		return append_filler(fuzzer, (uint16_t)any_number(fuzzer, 15) / 2);
	case BPV_A_FORCE:
	case BPV_A_WARM:
	case BPV_A_MAINS:
	case BPV_A_UNREDUCED:
	case BPV_A_NO_THRESHOLD:
		return;
	case BPV_A_GAIN:
		return append(fuzzer, wide, sizeof(struct bpv_ratio));
	case BPV_A_THRESHOLD:
		narrow[0] = below(fuzzer, 4) ? narrow[1] : narrow[0];
		return append(fuzzer, narrow, sizeof(struct bpv_threshold));
	case BPV_A_LEVEL_HZ:
		return append(fuzzer, narrow + 1, sizeof(*narrow));
	case BPV_A_WINDOW:
		wide[0] = fuzzer->window + (below(fuzzer, 4) ? below(fuzzer, 64) : 1);
		return append(fuzzer, wide, sizeof(*wide));
	case BPV_A_EDGE_NS:
	case BPV_A_START_NS:
		wide[0] = bpv_boottime_ns() - wide[0];
		/* fallthrough */
	case BPV_A_ALERT_SEQ:
	case BPV_A_ALERT_TIME_US:
		return append(fuzzer, wide, sizeof(*wide));
	default:
		return append(fuzzer, narrow, sizeof(*narrow));
	}
}

static void append_attr(struct fuzzer *fuzzer, int type)
{
	struct nlattr header = { .nla_type = type | (type == BPV_A_QUERY ? NLA_F_NESTED : 0) };
	size_t start = fuzzer->bytes->len;

	append(fuzzer, &header, sizeof(header));
	if (!below(fuzzer, 100)) {
		append_filler(fuzzer, (uint16_t)any_number(fuzzer, 16));
	} else if (type == BPV_A_QUERY) {
		append_attr(fuzzer, BPV_A_NAME);
		append_attr(fuzzer, BPV_A_START_NS);
		append_attr(fuzzer, BPV_A_PERIOD_US);
		if (below(fuzzer, 2))
			append_attr(fuzzer, BPV_A_UNREDUCED);
	} else {
		append_value(fuzzer, type);
	}
	header.nla_len = fuzzer->bytes->len - start;
	memcpy(fuzzer->bytes->data + start, &header, sizeof(header));
	append(fuzzer, "\0\0\0", -fuzzer->bytes->len % NLA_ALIGNTO);
}

static void damage(struct fuzzer *fuzzer)
{
	GByteArray *bytes = fuzzer->bytes;
	int at = NLMSG_HDRLEN + below(fuzzer, bytes->len - NLMSG_HDRLEN);

	if (below(fuzzer, 3))
		bytes->data[at] ^= 1 << below(fuzzer, 8);
	else
		g_byte_array_set_size(bytes, at);
}

/* The header stays sound, so that each request is for bpv and gets an answer. */
static int build_request(struct fuzzer *fuzzer)
{
	int command = below(fuzzer, 3) ? below(fuzzer, G_N_ELEMENTS(accepted)) : BPV_CMD_SET_WATCH;
	struct genlmsghdr genl = { .cmd = command, .version = BPV_GENL_VERSION };
	struct nlmsghdr header = { .nlmsg_type = fuzzer->family };

	g_byte_array_set_size(fuzzer->bytes, sizeof(header));
	append(fuzzer, &genl, sizeof(genl));
	for (int i = 0; accepted[command][i]; i++)
		if (i < 3 ? below(fuzzer, 8) : !below(fuzzer, 6))
			append_attr(fuzzer, accepted[command][i]);
	/* Seldom, because it drops the threshold, and windows need that to last. */
	if (command == BPV_CMD_SET_WATCH && !below(fuzzer, 30)) {
		append_attr(fuzzer, BPV_A_LEVEL_HZ);
		if (below(fuzzer, 2))
			append_attr(fuzzer, BPV_A_MAINS);
	}
	while (!below(fuzzer, 20))
		append_attr(fuzzer, below(fuzzer, BPV_A_MAX + 3));
	if (!below(fuzzer, 5))
		damage(fuzzer);

	header.nlmsg_len = MIN(fuzzer->bytes->len, MAX_REQUEST_BYTES);
	header.nlmsg_flags = NLM_F_REQUEST | NLM_F_ACK | (below(fuzzer, 3) ? 0 : NLM_F_DUMP);
	memcpy(fuzzer->bytes->data, &header, sizeof(header));
	return command;
}

/* Returns the kernel's error number, or -1 if it gave no answer. */
static int exchange(struct fuzzer *fuzzer)
{
	static uint32_t buffer[BPV_NETLINK_BUFFER_BYTES / sizeof(uint32_t)];

	if (send(fuzzer->fd, fuzzer->bytes->data, MIN(fuzzer->bytes->len, MAX_REQUEST_BYTES), 0) <
	    0)
		return -1;
	for (;;) {
		int left = recv(fuzzer->fd, buffer, sizeof(buffer), MSG_DONTWAIT);

		if (left < 0)
			return -1;
		for (struct nlmsghdr *header = (void *)buffer; nlmsg_ok(header, left);
		     header = nlmsg_next(header, &left))
			if (header->nlmsg_type == NLMSG_ERROR || header->nlmsg_type == NLMSG_DONE)
				return -*(int *)nlmsg_data(header);
	}
}

static void add_adcs(void)
{
	static const char *const options[] = { "channels=2", "channels=2 mode=trigger",
					       "channels=2 mode=poll" };
	int32_t boots[400];

	for (size_t i = 0; i < G_N_ELEMENTS(boots); i++)
		boots[i] = i < 300 ? i * 4 : 0;
	for (size_t i = 0; i < G_N_ELEMENTS(options); i++) {
		g_autofree char *name = g_strdup_printf("adc%zu", i);

		mock_adc_add(name, options[i]);
		mock_loop(name, 0, boots, G_N_ELEMENTS(boots));
	}
}

/* Fast timers and polls run for a few rounds each. Left running, they take nearly all the time. */
static void delete_fast_watches(void)
{
	g_autoptr(GArray) watches = bpv_netlink_list_watches(scene_verifier(), NULL);

	for (size_t i = 0; i < watches->len; i++) {
		struct bpv_watch_status *status =
			&g_array_index(watches, struct bpv_watch_status, i);

		if (status->feed != BPV_FEED_BUFFER && status->rate_hz > LASTING_RATE_HZ)
			bpv_netlink_delete_watch(scene_verifier(), status->name, true, NULL);
	}
}

FIXTURE(fuzz){};
FIXTURE_SETUP(fuzz)
{
}
FIXTURE_TEARDOWN(fuzz)
{
}

TEST_F_TIMEOUT(fuzz, every_request_is_answered, 600)
{
	uint32_t seed = atoi(getenv("BPV_SEED") ?: "1");
	struct fuzzer fuzzer = { .random = g_rand_new_with_seed(seed),
				 .bytes = g_byte_array_new() };
	int done[G_N_ELEMENTS(accepted)] = {}, refused = 0;
	g_autoptr(bpv_window) window = NULL;
	struct nl_sock *socket;

	TH_LOG("seed %u", seed);
	unload_module("bpv"); /* so that window ids count from the instance */
	ramp_set_up(2);
	/* The first window is there for a request to read and to acknowledge. */
	ramp_play(0, 200, 200, 1);
	ramp_settle(0);
	add_adcs();
	fuzzer.window = scene_status("board").instance;
	fuzzer.family = bpv_netlink_family(scene_verifier());
	socket = bpv_netlink_raw_socket(scene_verifier());
	nl_socket_set_buffer_size(socket, MAX_REQUEST_BYTES, MAX_REQUEST_BYTES);
	fuzzer.fd = nl_socket_get_fd(socket);

	for (int round = 0; round < ROUNDS; round++) {
		int command = build_request(&fuzzer), code = exchange(&fuzzer);

		ASSERT_LE(0, code) TH_LOG("no answer in round %d", round);
		done[command] += !code;
		refused += !!code;
		if (round % 10 == 0)
			delete_fast_watches();
		if (round % 50 == 0)
			g_usleep(20 * G_TIME_SPAN_MILLISECOND);
	}
	for (int command = BPV_CMD_CLAIM; command <= BPV_CMD_GET_ALERT; command++) {
		EXPECT_LT(0, done[command]) TH_LOG("command %d never got through", command);
	}
	EXPECT_LT(ROUNDS / 4, refused);

	/* No request named this watch. */
	ramp_play(0, 2500, 1, 1);
	window = scene_take_window("board");
	EXPECT_EQ(2000, ramp_matches(window));
	EXPECT_EQ(0, scene_status("board").counters.gaps);
}

TEST_HARNESS_MAIN
