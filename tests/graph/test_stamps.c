/* Reading and pairing stamps, on cells that the test writes itself. */
#include "graph/pairing.h"
#include "support/test.h"

enum {
    SIZE = 4096
};

static struct cell ring[SIZE];
static uint64_t head;

static struct note random_note(uint64_t seed)
{
    struct note note;
    memset(&note, 0, sizeof note);
    uint64_t bits = random_next(&seed);
    note.key = (uint32_t)random_next(&seed);
    note.mark = (uint32_t)random_next(&seed);
    note.tie = (uint32_t)random_next(&seed);
    note.joins_unmarked_path = bits & 1;
    note.follower_count = (uint32_t)(bits >> 32) % (MOST_FOLLOWERS + 1);
    note.is_branched = bits & 2;
    note.lacks_links = bits & 4;
    note.times_all_nodes = bits & 8;
    note.link_count = (uint32_t)(random_next(&seed) % (MOST_LINKS + 1));
    note.span_count = (uint32_t)(random_next(&seed) % (MOST_ENDING_SPANS + 1));
    note.counter = note.link_count ? 0 : (uint32_t)(bits % RUN_COUNTERS);
    for (uint32_t i = 0; i < note.link_count; i++, bits = random_next(&seed))
        note.links[i] =
            (struct link){(uint32_t)(bits >> 42), bits & 1, bits & 2, bits & 4, bits & 8};
    for (uint32_t i = 0; i < note.span_count; i++, bits = random_next(&seed))
        note.spans[i] = (struct noted_span){bits, (gpulap_label)(bits % (1 << 20)) + 1,
                                            (gpulap_label)(bits >> 44) + 1, (uint32_t)(bits >> 42)};
    return note;
}

/* All that it says follows from its number. Leaves out one word, if it has so many. */
static uint32_t write_stamp(uint32_t number, uint32_t missing_word)
{
    struct note note = random_note(number);
    struct stamp_arguments with;
    gpulap__note_write(&note, &with);
    uint32_t position = (uint32_t)head;
    head += with.step;
    with.values[VALUE_CLOCK] = number;
    with.values[VALUE_PROGRESS] = head >> 32 << 32;
    for (uint32_t word = 0; word < 2 * (uint32_t)with.step; word++) {
        uint64_t tag = 2 * (position + word / 2) + (word < 2);
        if (word != missing_word)
            ring[(position + word / 2) % SIZE].words[word % 2] =
                tag << 32 | (uint32_t)(with.values[word / 2] >> word % 2 * 32);
    }
    return note.span_count;
}

static void assert_whole(const struct stamp *stamp)
{
    const struct note *read = &stamp->note;
    struct note note = random_note((uint64_t)stamp->entered_ns);
    assert_memory_equal(read, &note, offsetof(struct note, times_all_nodes) + 1);
    assert_true(read->link_count == note.link_count && read->span_count == note.span_count);
    assert_memory_equal(read->links, note.links, note.link_count * sizeof *note.links);
    for (uint32_t i = 0; i < note.span_count; i++)
        assert_memory_equal(&read->spans[i], &note.spans[i],
                            offsetof(struct noted_span, start) + 4);
}

TEST(a_stamp_is_not_read_until_every_word_has_arrived)
{
    for (uint32_t missing = 0; missing <= 2 * STAMP_THREADS; missing++) {
        struct cursor cursor = gpulap__cursor_start(ring, SIZE);
        head = 0;
        write_stamp(1, missing);
        assert_int_equal(cursor_has_more(cursor), missing >= 2 * (uint32_t)head);
    }
}

TEST(however_the_reader_is_overtaken_each_span_is_read_whole_or_counted)
{
    uint64_t seed = 5;
    struct cursor cursor = gpulap__cursor_start(ring, SIZE);
    /* From just before the position wraps. */
    cursor.position = head = (UINT64_C(1) << 32) - (uint64_t)20 * SIZE;
    uint32_t written = 0, spans_written = 0, spans_seen = 0;
    struct stamp stamp = {.entered_ns = -1};
    for (int round = 0; round < 300; round++) {
        for (uint64_t n = round ? random_next(&seed) % 600 : 600; n > 0; n--)
            spans_written += write_stamp(written++, NONE);
        for (uint64_t n = round == 299 ? SIZE : random_next(&seed) % 400; n > 0; n--) {
            struct cursor before = cursor;
            int64_t last_number = stamp.entered_ns;
            if (!gpulap__cursor_next(&cursor, &stamp))
                break;
            assert_whole(&stamp);
            assert_int_equal(stamp.entered_ns > last_number + 1,
                             cursor.last_lost > before.last_lost);
            spans_seen += stamp.spans_ended;
        }
    }
    assert_true(cursor.last_lost > UINT32_MAX && stamp.entered_ns == written - 1);
    assert_int_equal(spans_seen, spans_written);
}

enum {
    MARKS = 4,
    EXECUTABLES = 5
};

struct executable {
    uint32_t first_grid_id, next_mark;
    int64_t started_ns;
};

enum trouble {
    NO_TROUBLE,
    LOSES_STAMPS,
    FORGETS_SITES,
    TROUBLES
};

/* Executables of one chain of marks take turns at random. */
static void run_executables(uint64_t seed, enum trouble trouble, int *paired, int *refused)
{
    struct pairing pairing = {0};
    assert_ok(gpulap__sites_init(&pairing.sites, trouble == FORGETS_SITES ? 12 : 64));
    struct executable executables[EXECUTABLES] = {{0}};
    for (uint32_t i = 0; i < EXECUTABLES; i++)
        executables[i].first_grid_id = UINT32_MAX - 20 + 2 * MARKS * i; /* They wrap. */
    uint32_t runs = 0;
    uint64_t last_lost = 0;
    for (uint64_t position = 1; position < 100; position++) {
        struct executable *e = &executables[random_next(&seed) % EXECUTABLES];
        uint32_t mark = e->next_mark++ % MARKS;
        struct stamp stamp = {
            .position = position,
            .entered_ns = (int64_t)position * MILLISECOND,
            .run = mark == 0 ? runs++ : 0,
            .grid_id = e->first_grid_id + 2 * mark,
            .note = {.key = 1,
                     .mark = mark,
                     .follower_count = mark != MARKS - 1,
                     .link_count = mark != 0,
                     .links = {{.mark = mark - 1, .has_work = true}}},
        };
        e->started_ns = mark == 0 ? stamp.entered_ns : e->started_ns;
        if (trouble == LOSES_STAMPS && random_next(&seed) % (position < 10 ? 2 : 40) == 0) {
            last_lost = position;
            continue;
        }
        const struct site *site = gpulap__pair(&pairing, &stamp, last_lost, 1);
        if (mark < MARKS - 1)
            continue;
        struct span_time time = {0};
        if (site->is_paired)
            time = gpulap__span_time(&pairing, &(struct noted_span){.start = 0}, site);
        if (time.start)
            assert_int_equal(time.duration_ns, stamp.entered_ns - e->started_ns);
        ++*(time.start ? paired : refused);
    }
    gpulap__sites_free(&pairing.sites);
}

TEST(no_order_of_executables_and_losses_gives_a_mixed_reading)
{
    for (enum trouble trouble = 0; trouble < TROUBLES; trouble++) {
        int paired = 0, refused = 0;
        for (uint64_t seed = 0; seed < 2000; seed++)
            run_executables(seed, trouble, &paired, &refused);
        assert_at_least(paired, 5000);
        assert_int_equal(refused > 0, trouble != NO_TROUBLE);
    }
}

int main(int argc, char **argv)
{
    const struct CMUnitTest cases[] = {
        PLAIN_CASE(a_stamp_is_not_read_until_every_word_has_arrived),
        PLAIN_CASE(however_the_reader_is_overtaken_each_span_is_read_whole_or_counted),
        PLAIN_CASE(no_order_of_executables_and_losses_gives_a_mixed_reading),
    };
    return RUN_CASES(cases);
}
