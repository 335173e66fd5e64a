/* The random bits are those of Philox4x32-10. */
#include "fixture.h"

#include "kernels/random.h"

/* From Random123's known-answer tests, for a counter and a key of zero. */
static const u32 known[] = {0x6627e8d5, 0xe169c58d, 0xbc57ac4c, 0x9b00dbd8};

TEST(the_generator_gives_the_published_words)
{
    for (size_t i = 0; i < COUNT(known); i++)
        assert_int_equal(philox_word(i, 0), known[i]);
}

static void check_uniform_floats(void)
{
    float drawn[COUNT(known)];
    jw_array x = jw_uniform(JW_F32, jw_dims(COUNT(known)), (jw_key){0});
    assert_ok(jw_to_host(x, JW_F32, drawn, sizeof drawn));
    for (size_t i = 0; i < COUNT(known); i++)
        assert_int_equal((u32)(drawn[i] * 0x1p24F), known[i] >> 8);
}

TEST(uniform_floats_are_their_top_bits_on_both_tiers)
{
    check_uniform_floats();
    configure("jit", "sync");
    check_uniform_floats();
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        JIT_CASE(the_generator_gives_the_published_words),
        JIT_CASE(uniform_floats_are_their_top_bits_on_both_tiers),
    };
    return RUN_TESTS(tests);
}
