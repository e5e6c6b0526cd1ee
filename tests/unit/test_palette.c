// SPDX-License-Identifier: GPL-2.0 OR MIT
#include <math.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "store/pack.h"
#include "store/palette.h"

/* Returns the packed size of noise that spans @codes of an ADC, around zero and with gaps. */
static size_t round_trip(size_t count, int codes)
{
	g_autoptr(bpv_boot) boot = bpv_boot_new("boot", count, 1000), back = NULL;
	g_autoptr(GRand) random = g_rand_new_with_seed(count);
	g_autoptr(GBytes) packed = NULL;

	for (size_t i = 0; i < count; i++)
		boot->samples[i] =
			i % 1000 == 7 ? NAN :
			i % 1000 == 8 ? -0.0f :
					(g_rand_int_range(random, 0, codes) - 3) * 3.1e-4f;
	packed = bpv_boot_pack(boot);
	back = bpv_boot_unpack(packed, "boot", NULL);
	assert_int_equal(back->count, count);
	assert_memory_equal(back->samples, boot->samples, count * sizeof(float));
	return g_bytes_get_size(packed);
}

static void test_every_bit_comes_back_with_or_without_a_palette(void **state)
{
	static const size_t counts[] = { 0, 1, 3, 4, 5, 1000, 300000 };
	static const int codes[] = { 1, 2, 249, 250, 251, 60000, 70000, 1 << 24 };

	for (size_t i = 0; i < G_N_ELEMENTS(counts); i++)
		for (size_t j = 0; j < G_N_ELEMENTS(codes); j++)
			round_trip(counts[i], codes[j]);
}

static void test_five_bits_of_noise_take_under_a_byte(void **state)
{
	assert_in_range(round_trip(100000, 32), 1, 100000);
}

static void test_a_rank_beyond_the_palette_is_damage(void **state)
{
	uint32_t words[] = { 1, 2 }, palette[] = { 10, 20 };

	assert_false(bpv_palette_decode(words, 2, palette, 2));
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(test_every_bit_comes_back_with_or_without_a_palette),
		cmocka_unit_test(test_five_bits_of_noise_take_under_a_byte),
		cmocka_unit_test(test_a_rank_beyond_the_palette_is_damage),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
