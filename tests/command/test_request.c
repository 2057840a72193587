/* The command's argument parser. */
#include "gpulap/request.h"
#include "support/test.h"

#include <limits.h>

static struct request request;

static bool parse_argument(const char *text)
{
    const char *words[] = {"gpulap", "time", "file", "kernel", text};
    return parse_request(COUNT_OF(words), (char **)words, &request);
}

TEST(scalars_keep_their_bits_up_to_each_types_limits)
{
    const struct {
        const char *text;
        size_t bytes;
        uint64_t bits;
    } good[] = {
        {"i8:-128", 1, 0x80},
        {"u8:255", 1, 0xff},
        {"i16:-1", 2, 0xffff},
        {"i32:1M", 4, 1 << 20},
        {"u32:0x10", 4, 16},
        {"u32:010", 4, 10},
        {"f32:-1.5", 4, 0xbfc00000},
        {"f64:1", 8, 0x3ff0000000000000},
        {"i64:-8589934592G", 8, UINT64_C(1) << 63},
        {"u64:18446744073709551615", 8, UINT64_MAX},
    };
    for (size_t i = 0; i < COUNT_OF(good); i++) {
        assert_true(parse_argument(good[i].text));
        assert_int_equal(request.arguments[0].bytes, good[i].bytes);
        assert_memory_equal(&request.arguments[0].bits, &good[i].bits, good[i].bytes);
    }
    const char *bad[] = {"i8:128",  "i8:-129",  "u32:-1",   "u32:4G",    "u64:18446744073709551616",
                         "i32:1.5", "i32:",     "i32: 1",   "f32:1e39",  "f64:1e999",
                         "f32:1,5", "buffer:0", "buffer:K", "random:1T", "7"};
    for (size_t i = 0; i < COUNT_OF(bad); i++) {
        assert_false(parse_argument(bad[i]));
        assert_contains(request.error, bad[i]);
    }
}

static void make_word(char *word, size_t room, uint64_t *seed)
{
    static const char *const pieces[] = {
        "time",     "demo",       "compare",     "check",  "--grid", "--block", "--shared",
        "--budget", "--max-size", "--device",    "--json", "--cold", "--trace", "--",
        "-",        "=",          "i8:",         "u64:",   "f32:",   "buffer:", "random:",
        "0",        "1",          "99999999999", "0x",     "G",      "k",       ",",
        ".",        "e",          "nan",         "%s%n"};
    *word = '\0';
    for (uint64_t count = 1 + random_next(seed) % 7 / 3; count > 0; count--) {
        size_t length = strlen(word);
        if (random_next(seed) % 16 == 0)
            snprintf(word + length, room - length, "%c", (char)random_next(seed));
        else
            snprintf(word + length, room - length, "%s",
                     pieces[random_next(seed) % COUNT_OF(pieces)]);
    }
}

static void assert_request_is_sound(void)
{
    for (int axis = 0; axis < 3; axis++) {
        assert_between(request.grid[axis], 1, INT_MAX);
        assert_between(request.block[axis], 1, INT_MAX);
    }
    assert_true(request.device >= 0 && request.budget_ns >= 0 && request.max_size >= 1);
    assert_true(request.command != TIME || (request.file && request.kernel));
    for (size_t i = 0; i < request.argument_count; i++)
        assert_between((int64_t)request.arguments[i].bytes, 1, INT64_C(1) << 40);
}

TEST(random_command_lines_are_sound_or_explained)
{
    uint64_t seed = 1;
    int accepted = 0;
    for (int round = 0; round < 100000; round++) {
        char words[8][48] = {"gpulap", "time", "file", "kernel"};
        char *argv[8];
        int given = round % 2 ? 4 : 1;
        int argc = given + (int)(random_next(&seed) % 5);
        for (int i = 0; i < argc; i++) {
            if (i >= given)
                make_word(words[i], sizeof words[i], &seed);
            argv[i] = words[i];
        }
        if (parse_request(argc, argv, &request)) {
            assert_request_is_sound();
            accepted += argc > given;
        } else {
            assert_true(request.error[0] != '\0');
        }
    }
    assert_at_least(accepted, 500);
}

int main(int argc, char **argv)
{
    const struct CMUnitTest cases[] = {
        PLAIN_CASE(scalars_keep_their_bits_up_to_each_types_limits),
        PLAIN_CASE(random_command_lines_are_sound_or_explained),
    };
    return RUN_CASES(cases);
}
