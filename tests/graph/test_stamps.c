/* Reading and pairing stamps, on records that the test writes itself. */
#include "graph/pairing.h"
#include "support/test.h"

enum {
    BITS = 16,
    SIZE = 1 << BITS
};

static struct record ring[SIZE];
static uint64_t head;

/* Its time, slot and run all follow from its position. Writes the first `words` words. */
static void write_record(size_t words)
{
    uint64_t position = head & UINT32_MAX;
    uint64_t turn = position >> BITS;
    head += UINT64_C(3) << 32 | 1;
    const uint64_t values[] = {position * 100, position << 24, head >> 32 << 24 | position % 1000,
                               position << 24 | turn << 8};
    for (size_t i = 0; i < words; i++)
        ring[position % SIZE].words[i] = values[i] << 8 | (turn & 0xff);
}

TEST(a_half_written_record_is_not_read)
{
    for (size_t words = 0; words <= 4; words++) {
        struct cursor cursor = gpulap__records_start(ring, BITS);
        head = 0;
        write_record(words);
        assert_int_equal(records_have_more(cursor), words == 4);
    }
}

TEST(however_the_reader_is_overtaken_each_span_is_read_or_counted)
{
    uint64_t seed = 5;
    struct cursor cursor = gpulap__records_start(ring, BITS);
    /* From just before the position wraps. */
    uint64_t first = cursor.position = head = (UINT64_C(1) << 32) - (uint64_t)8 * SIZE;
    for (int i = 0; i < SIZE; i++)
        write_record(4);
    uint64_t written = SIZE, spans = 0, last = first;
    for (int round = 0; round < 30; round++) {
        for (uint64_t n = random_next(&seed) % (round % 3 ? SIZE : 3 * SIZE); n > 0; n--, written++)
            write_record(4);
        struct stamp stamp;
        for (uint64_t n = round == 29 ? SIZE : random_next(&seed) % SIZE;
             n > 0 && gpulap__records_next(&cursor, &stamp); n--) {
            uint32_t position = (uint32_t)(stamp.position - 1);
            assert_true(stamp.run == position && stamp.grid_id == position);
            assert_true(stamp.slot == position % 1000 &&
                        stamp.entered_ns == position * INT64_C(100));
            assert_true(stamp.position == last + 1 || cursor.last_lost == stamp.position - 1);
            last = stamp.position;
            spans += stamp.spans_ended;
        }
    }
    assert_true(cursor.last_lost > 0 && last == first + written && last > UINT32_MAX);
    assert_int_equal(spans, 3 * written);
}

enum {
    MARKS = 4,
    EXECUTABLES = 5
};

struct executable {
    uint32_t first_grid_id, next_mark;
    int64_t started_ns;
};

/* Executables of one chain of marks take turns at random, and at times the ring loses stamps. */
static void run_executables(uint64_t seed, int *paired, int *refused)
{
    struct plan *plan = calloc(1, sizeof *plan);
    for (uint32_t i = 0; i < MARKS; i++)
        assert_ok(
            gpulap__plan_add_mark(plan, i, &(struct link){.mark = i - 1, .has_work = true}, i > 0));
    const struct planned_span span = {.start = 0, .stop = MARKS - 1};
    struct executable executables[EXECUTABLES] = {{0}};
    for (uint32_t i = 0; i < EXECUTABLES; i++)
        executables[i].first_grid_id = UINT32_MAX - 20 + 2 * MARKS * i; /* They wrap. */
    uint32_t runs[MARKS] = {0};
    struct ring_facts facts = {0};
    bool loses = seed % 2;
    for (uint64_t position = 1; position < 100; position++) {
        struct executable *e = &executables[random_next(&seed) % EXECUTABLES];
        uint32_t mark = e->next_mark++ % MARKS;
        struct stamp stamp = {.position = position,
                              .entered_ns = (int64_t)position * MILLISECOND,
                              .run = runs[mark]++,
                              .grid_id = e->first_grid_id + 2 * mark};
        e->started_ns = mark == 0 ? stamp.entered_ns : e->started_ns;
        if (loses && random_next(&seed) % (position < 10 ? 2 : 40) == 0) {
            facts.last_lost = position;
            continue;
        }
        const struct site *site = gpulap__pair(plan, mark, &stamp, facts);
        assert_true(loses || site->is_paired);
        *refused += !site->is_paired;
        if (site->is_paired && mark == MARKS - 1) {
            assert_int_equal(gpulap__span_time(plan, &span, site).duration_ns,
                             stamp.entered_ns - e->started_ns);
            *paired += loses;
        }
    }
    gpulap__plan_free(plan);
}

TEST(no_order_of_executables_and_losses_gives_a_mixed_reading)
{
    int paired = 0, refused = 0;
    for (uint64_t seed = 0; seed < 2000; seed++)
        run_executables(seed, &paired, &refused);
    assert_at_least(paired, 5000);
    assert_at_least(refused, 5000);
}

int main(int argc, char **argv)
{
    const struct CMUnitTest cases[] = {
        PLAIN_CASE(a_half_written_record_is_not_read),
        PLAIN_CASE(however_the_reader_is_overtaken_each_span_is_read_or_counted),
        PLAIN_CASE(no_order_of_executables_and_losses_gives_a_mixed_reading),
    };
    return RUN_CASES(cases);
}
