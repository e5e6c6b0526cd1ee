// SPDX-License-Identifier: GPL-2.0
#include <linux/debugfs.h>
#include <linux/jhash.h>
#include <linux/math64.h>
#include <linux/sizes.h>
#include <linux/slab.h>
#include <linux/uaccess.h>

#include "mock.h"
#include "player.h"

#define PPM		1000000
#define MAX_TAKE_BYTES	SZ_64M

/* What one write() put on a tape. */
struct take {
	struct list_head node;
	struct rcu_head rcu;
	u64 start;
	u32 count;
	bool loops;
	s32 samples[];
};

static u64 position_at(const struct mock_player *player, ktime_t time)
{
	return player->origin +
	       div64_u64((time - player->origin_time) * PSEC_PER_NSEC, player->period_ps);
}

static ktime_t time_of(const struct mock_player *player, u64 position)
{
	s64 elapsed_ps = (position - player->origin) * player->period_ps;

	return player->origin_time + div_s64(elapsed_ps, PSEC_PER_NSEC);
}

static void retune(struct mock_player *player, u32 rate_hz, s32 error_ppm)
{
	unsigned long flags;
	u64 position;

	spin_lock_irqsave(&player->lock, flags);
	position = position_at(player, ktime_get_boottime());
	player->origin_time = time_of(player, position);
	player->origin = position;
	player->rate_hz = rate_hz;
	player->error_ppm = error_ppm;
	player->period_ps = div64_u64(PSEC_PER_SEC * PPM, (u64)rate_hz * (PPM + error_ppm));
	spin_unlock_irqrestore(&player->lock, flags);
}

int mock_player_set_rate(struct mock_player *player, u64 rate_hz)
{
	if (!rate_hz || rate_hz > MOCK_MAX_RATE_HZ)
		return -EINVAL;
	retune(player, rate_hz, player->error_ppm);
	return 0;
}

u64 mock_player_position(struct mock_player *player)
{
	unsigned long flags;
	u64 position;

	spin_lock_irqsave(&player->lock, flags);
	position = position_at(player, ktime_get_boottime());
	spin_unlock_irqrestore(&player->lock, flags);
	return position;
}

ktime_t mock_player_time_of(struct mock_player *player, u64 position)
{
	unsigned long flags;
	ktime_t time;

	spin_lock_irqsave(&player->lock, flags);
	time = time_of(player, position);
	spin_unlock_irqrestore(&player->lock, flags);
	return time;
}

static void forget_before(struct mock_tape *tape, u64 position)
{
	struct take *take, *next;

	list_for_each_entry_safe(take, next, &tape->takes, node) {
		if (list_is_last(&take->node, &tape->takes) || position < next->start)
			return;
		list_del(&take->node);
		kvfree_rcu(take, rcu); /* kvfree() may sleep */
	}
}

static s32 level_at(const struct mock_tape *tape, u64 position)
{
	const struct take *take, *playing = NULL;
	u32 index;

	list_for_each_entry(take, &tape->takes, node) {
		if (position < take->start)
			break;
		playing = take;
	}
	if (!playing)
		return 0;
	if (playing->loops)
		div_u64_rem(position - playing->start, playing->count, &index);
	else
		index = min_t(u64, position - playing->start, playing->count - 1);
	if (READ_ONCE(tape->player->noise))
		return playing->samples[index] + (jhash_1word(position, 0) & 1);
	return playing->samples[index];
}

s32 mock_player_read(struct mock_player *player, unsigned int input, u64 position)
{
	unsigned long flags;
	s32 level;

	spin_lock_irqsave(&player->lock, flags);
	forget_before(&player->tapes[input], position);
	level = level_at(&player->tapes[input], position);
	spin_unlock_irqrestore(&player->lock, flags);
	return level;
}

s32 mock_player_mean(struct mock_player *player, unsigned int input, u32 span_us)
{
	u64 now = mock_player_position(player);
	u32 count = clamp_t(u64, div_u64((u64)span_us * player->rate_hz, USEC_PER_SEC), 1, now + 1);
	s64 sum = 0;
	u32 age;

	spin_lock_irq(&player->lock);
	forget_before(&player->tapes[input], now + 1 - count);
	for (age = 0; age < count; age++)
		sum += level_at(&player->tapes[input], now - age);
	spin_unlock_irq(&player->lock);
	return div_s64(sum, count);
}

static ssize_t append(struct mock_tape *tape, const char __user *data, size_t bytes, bool loops)
{
	struct mock_player *player = tape->player;
	struct take *take;

	if (!bytes || bytes % sizeof(s32) || bytes > MAX_TAKE_BYTES)
		return -EINVAL;
	take = kvmalloc(sizeof(*take) + bytes, GFP_KERNEL);
	if (!take)
		return -ENOMEM;
	if (copy_from_user(take->samples, data, bytes)) {
		kvfree(take);
		return -EFAULT;
	}
	take->count = bytes / sizeof(s32);
	take->loops = loops;

	spin_lock_irq(&player->lock);
	take->start = max(tape->end, position_at(player, ktime_get_boottime()) + 1);
	tape->end = take->start + take->count;
	list_add_tail(&take->node, &tape->takes);
	spin_unlock_irq(&player->lock);
	return bytes;
}

static ssize_t play_write(struct file *file, const char __user *data, size_t bytes, loff_t *pos)
{
	return append(file->private_data, data, bytes, false);
}

static ssize_t loop_write(struct file *file, const char __user *data, size_t bytes, loff_t *pos)
{
	return append(file->private_data, data, bytes, true);
}

static const struct file_operations play_fops = {
	.owner = THIS_MODULE,
	.open = simple_open,
	.write = play_write,
};

static const struct file_operations loop_fops = {
	.owner = THIS_MODULE,
	.open = simple_open,
	.write = loop_write,
};

static int position_get(void *player, u64 *value)
{
	*value = mock_player_position(player);
	return 0;
}
DEFINE_DEBUGFS_ATTRIBUTE(position_fops, position_get, NULL, "%llu\n");

static int rate_get(void *data, u64 *value)
{
	struct mock_player *player = data;

	*value = player->rate_hz;
	return 0;
}

static int rate_set(void *player, u64 value)
{
	return mock_player_set_rate(player, value);
}
DEFINE_DEBUGFS_ATTRIBUTE(rate_fops, rate_get, rate_set, "%llu\n");

static int error_set(void *data, u64 value)
{
	struct mock_player *player = data;

	if (abs((s64)value) >= PPM)
		return -EINVAL;
	retune(player, player->rate_hz, value);
	return 0;
}
DEFINE_DEBUGFS_ATTRIBUTE_SIGNED(error_fops, NULL, error_set, "%lld\n");

void mock_player_init(struct mock_player *player, const char *name, unsigned int inputs,
		      u32 rate_hz)
{
	struct dentry *dir = debugfs_create_dir(name, mock_debugfs);
	char file[sizeof("play4294967295")];
	unsigned int i;

	spin_lock_init(&player->lock);
	player->dir = dir;
	player->inputs = inputs;
	player->origin_time = ktime_get_boottime();
	player->period_ps = PSEC_PER_SEC;
	retune(player, rate_hz, 0);

	for (i = 0; i < inputs; i++) {
		struct mock_tape *tape = &player->tapes[i];

		tape->player = player;
		INIT_LIST_HEAD(&tape->takes);
		snprintf(file, sizeof(file), "play%u", i);
		debugfs_create_file(file, 0200, dir, tape, &play_fops);
		snprintf(file, sizeof(file), "loop%u", i);
		debugfs_create_file(file, 0200, dir, tape, &loop_fops);
		snprintf(file, sizeof(file), "end%u", i);
		debugfs_create_u64(file, 0400, dir, &tape->end);
	}
	debugfs_create_bool("stop", 0600, dir, &player->stop);
	debugfs_create_bool("noise", 0600, dir, &player->noise);
	debugfs_create_atomic_t("drop", 0600, dir, &player->drop);
	debugfs_create_file_unsafe("position", 0400, dir, player, &position_fops);
	debugfs_create_file_unsafe("rate_hz", 0600, dir, player, &rate_fops);
	debugfs_create_file_unsafe("error_ppm", 0200, dir, player, &error_fops);
}

void mock_player_destroy(struct mock_player *player)
{
	struct take *take, *next;
	unsigned int i;

	debugfs_remove(player->dir);
	for (i = 0; i < player->inputs; i++)
		list_for_each_entry_safe(take, next, &player->tapes[i].takes, node)
			kvfree(take);
}

static void destroy_action(void *player)
{
	mock_player_destroy(player);
}

int devm_mock_player_init(struct device *dev, struct mock_player *player, const char *name,
			  unsigned int inputs)
{
	mock_player_init(player, name, inputs, MOCK_CHIP_RATE_HZ);
	return devm_add_action_or_reset(dev, destroy_action, player);
}
