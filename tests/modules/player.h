/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The signals at a mock's inputs: a sample clock that always runs, and a tape for each input.
 * A position counts the clock's ticks. All but init, destroy and mean work in any context.
 */
#ifndef BPV_MOCK_PLAYER_H
#define BPV_MOCK_PLAYER_H

#include <linux/ktime.h>
#include <linux/list.h>
#include <linux/spinlock.h>

#define MOCK_MAX_INPUTS		16
#define MOCK_MAX_RATE_HZ	1000000

struct dentry;
struct device;
struct mock_player;

struct mock_tape {
	struct mock_player *player;
	struct list_head takes;
	u64 end;
};

struct mock_player {
	struct dentry *dir;
	bool stop;
	bool noise;
	atomic_t drop;

	spinlock_t lock; /* guards all below, and the tapes */
	u32 rate_hz;
	s32 error_ppm;
	u64 period_ps;
	u64 origin;
	ktime_t origin_time;
	unsigned int inputs;
	struct mock_tape tapes[MOCK_MAX_INPUTS];
};

void mock_player_init(struct mock_player *player, const char *name, unsigned int inputs,
		      u32 rate_hz);
int devm_mock_player_init(struct device *dev, struct mock_player *player, const char *name,
			  unsigned int inputs);
void mock_player_destroy(struct mock_player *player);
int mock_player_set_rate(struct mock_player *player, u64 rate_hz);

u64 mock_player_position(struct mock_player *player);
/* On CLOCK_BOOTTIME. */
ktime_t mock_player_time_of(struct mock_player *player, u64 position);
/* Forgets what the tape held before @position. */
s32 mock_player_read(struct mock_player *player, unsigned int input, u64 position);
/* The mean of the last @span_us, as an integrating converter gives it. */
s32 mock_player_mean(struct mock_player *player, unsigned int input, u32 span_us);

static inline s32 mock_player_read_now(struct mock_player *player, unsigned int input)
{
	return mock_player_read(player, input, mock_player_position(player));
}

/* Whether a test wants this reading to be lost. */
static inline bool mock_player_fails(struct mock_player *player)
{
	return READ_ONCE(player->stop) || atomic_add_unless(&player->drop, -1, 0);
}

#endif
