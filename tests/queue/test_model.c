/* Seeded random operations, checked against a model that is simple enough to trust. */
#include "support/test.h"

enum {
    STREAMS = 3,
    CAPACITY = 24,
    STEPS = 4000,
    LABELS = 5
};

struct model_span {
    gpulap_span handle;
    int stream;
    gpulap_label label;
    uint64_t tag;
};

static struct model {
    struct model_span open[CAPACITY];
    size_t open_count;
    struct lane {
        CUstream stream;
        gate held;
        struct model_span ended[CAPACITY];
        size_t count;
        size_t before_gate; /* How many of them can finish while it is held. */
    } lanes[STREAMS];
    gpulap_queue_counters counters;
    gpulap_span stale;
    uint64_t random;
} model;

static size_t pick(size_t choices)
{
    return random_next(&model.random) % choices;
}

static void expect_acceptance(gpulap_status status, struct model_span span)
{
    if (model.counters.pending == CAPACITY) {
        assert_status(status, GPULAP_QUEUE_FULL);
        model.counters.dropped++;
        return;
    }
    assert_ok(status);
    model.open[model.open_count++] = span;
    model.counters.begun++;
    model.counters.pending++;
}

static void begin(void)
{
    struct model_span span = {.stream = (int)pick(STREAMS),
                              .label = 1 + (gpulap_label)pick(LABELS),
                              .tag = random_next(&model.random)};
    gpulap_status status = gpulap_span_begin(queue, model.lanes[span.stream].stream, span.label,
                                             span.tag, &span.handle);
    expect_acceptance(status, span);
}

static void close_one(void)
{
    if (model.open_count == 0)
        return;
    size_t index = pick(model.open_count);
    struct model_span span = model.open[index];
    model.open[index] = model.open[--model.open_count];
    model.stale = span.handle;
    size_t how = pick(5);
    if (how == 0) {
        assert_ok(gpulap_span_cancel(queue, span.handle));
        model.counters.cancelled++;
        model.counters.pending--;
        return;
    }
    struct lane *lane = &model.lanes[span.stream];
    lane->ended[lane->count++] = span;
    lane->before_gate += !lane->held;
    if (how > 2) {
        assert_ok(gpulap_span_end(queue, span.handle));
        return;
    }
    span.label = 1 + (gpulap_label)pick(LABELS);
    gpulap_status status = gpulap_span_lap(queue, &span.handle, span.label);
    expect_acceptance(status, span);
}

static void check_off(const gpulap_result *result)
{
    struct lane *lane = model.lanes;
    while (gpu_stream_id(lane->stream) != result->stream_id)
        assert_true(++lane < model.lanes + STREAMS);
    assert_at_least((int64_t)lane->before_gate, 1);
    assert_ok(result->status);
    assert_true(result->tag == lane->ended[0].tag && result->label == lane->ended[0].label);
    assert_between(result->duration_ns, 0, PATIENCE);
    memmove(lane->ended, lane->ended + 1, --lane->count * sizeof *lane->ended);
    lane->before_gate--;
    model.counters.delivered++;
    model.counters.pending--;
}

static size_t finishable(void)
{
    size_t count = 0;
    for (int i = 0; i < STREAMS; i++)
        count += model.lanes[i].before_gate;
    return count;
}

static void take(void)
{
    gpulap_result results[4];
    size_t count;
    if (finishable() == 0) {
        assert_nothing_ready();
        return;
    }
    assert_ok(gpulap_queue_wait(queue, PATIENCE, results, 1 + pick(COUNT_OF(results)), &count));
    for (size_t i = 0; i < count; i++)
        check_off(&results[i]);
}

static void toggle_gate(struct lane *lane)
{
    if (lane->held) {
        gate_open(lane->held);
        lane->held = NULL;
        lane->before_gate = lane->count;
    } else {
        lane->held = gate_close(lane->stream);
    }
}

static void step(void)
{
    size_t choice = pick(20);
    if (choice < 7)
        begin();
    else if (choice < 15)
        close_one();
    else if (choice < 18)
        take();
    else if (choice < 19)
        toggle_gate(&model.lanes[pick(STREAMS)]);
    else if (model.stale)
        assert_fails(gpulap_span_end(queue, model.stale), GPULAP_INVALID_HANDLE, STALE_SPAN);

    gpulap_queue_counters read = counters();
    read.size = 0;
    assert_memory_equal(&read, &model.counters, offsetof(gpulap_queue_counters, oldest_age_ns));
    assert_true(read.untimed == 0 && !read.oldest_name == (read.pending == 0));
    bool has_ended_spans = model.counters.pending > model.open_count;
    assert_int_equal(gpulap_queue_next_poll_ns(queue) != GPULAP_FOREVER, has_ended_spans);
}

TEST(random_operations_match_the_model)
{
    NOT_INSTRUMENTED();
    for (uint64_t seed = 1; seed <= 3; seed++) {
        model = (struct model){.random = seed};
        open_queue((gpulap_queue_options){.capacity = CAPACITY});
        for (char name[] = "b"; name[0] < 'a' + LABELS; name[0]++)
            label_for(name);
        for (int i = 0; i < STREAMS; i++)
            model.lanes[i].stream = gpu_new_stream();

        for (int i = 0; i < STEPS; i++)
            step();
        assert_true(model.counters.dropped > 0 && model.counters.delivered > STEPS / 10);

        for (int i = 0; i < STREAMS; i++) {
            if (model.lanes[i].held)
                toggle_gate(&model.lanes[i]);
            CU(cuStreamDestroy(model.lanes[i].stream));
        }
        gpulap_queue_destroy(queue);
        queue = NULL;
    }
}

int main(int argc, char **argv)
{
    const struct CMUnitTest cases[] = {
        CASE(random_operations_match_the_model),
    };
    return RUN_CASES(cases);
}
