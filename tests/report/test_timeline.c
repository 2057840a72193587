/* Results on the host clock. What the host saw for itself brackets the truth on any driver. */
#include "support/test.h"

static void open_timeline(void)
{
    open_queue((gpulap_queue_options){.flags = GPULAP_QUEUE_TIMELINE});
}

static void assert_within(int64_t ns, const gpulap_result *result, int64_t earliest, int64_t latest)
{
    assert_ok(result->status);
    assert_between(result->error_ns, 0, PATIENCE);
    assert_between(ns, earliest - result->error_ns, latest + result->error_ns);
}

TEST(queueing_delay_shows)
{
    open_timeline();
    int64_t before = gpulap_now_ns();
    gate held = gate_close(stream);
    span_of_spin(stream, 0, MILLISECOND);
    int64_t enqueued = gpulap_now_ns();
    sleep_ns(20 * MILLISECOND);
    int64_t opened = gpulap_now_ns();
    gate_open(held);
    CU(cuStreamSynchronize(stream));
    int64_t finished = gpulap_now_ns();
    sleep_ns(20 * MILLISECOND);

    gpulap_result result = collect_one();
    assert_between(result.enqueued_ns, before, enqueued);
    assert_within(result.began_ns, &result, opened, finished - MILLISECOND);
    assert_within(result.ended_ns, &result, opened + MILLISECOND, finished);
    assert_between(result.error_ns, 0, 5 * MILLISECOND);
}

TEST(laps_abut_and_nested_spans_nest_across_anchors)
{
    enum {
        LAPS = 60
    };
    open_timeline();
    gpulap_result laps[LAPS];
    gpulap_span outer = begin_span(stream, 1);
    gpulap_span span = begin_span(stream, 0);
    for (int i = 0; i < LAPS; i++) {
        gpu_spin(stream, i % 3 ? 0 : MILLISECOND);
        sleep_ns(i % 4 ? 0 : 15 * MILLISECOND);
        assert_ok(gpulap_span_lap(queue, &span, label));
        laps[i] = collect_one();
        assert_at_least(laps[i].ended_ns, laps[i].began_ns);
        assert_at_least(laps[i].began_ns, laps[i].enqueued_ns);
        assert_true(i == 0 || laps[i].began_ns == laps[i - 1].ended_ns);
    }
    assert_ok(gpulap_span_cancel(queue, span));
    assert_ok(gpulap_span_end(queue, outer));
    gpulap_result whole = collect_one();
    assert_at_least(laps[0].began_ns, whole.began_ns);
    assert_at_least(whole.ended_ns, laps[LAPS - 1].ended_ns);
}

TEST(bounds_hold_and_nothing_waits_when_anchors_are_stuck)
{
    enum {
        STREAMS = 16
    };
    open_timeline();
    CUstream streams[STREAMS];
    for (int i = 0; i < STREAMS; i++)
        streams[i] = gpu_new_stream();
    int64_t before = gpulap_now_ns();
    for (int i = 0; i < 2 * STREAMS; i++)
        gpu_spin(streams[i % STREAMS], 30 * MILLISECOND);
    for (int i = 0; i < STREAMS; i++)
        span_of_spin(streams[i], 0, MILLISECOND);
    for (int i = 0; i < STREAMS; i++) {
        gpulap_result result = collect_one();
        assert_within(result.ended_ns, &result, before + 61 * MILLISECOND, gpulap_now_ns());
    }
    for (int i = 0; i < STREAMS; i++)
        CU(cuStreamDestroy(streams[i]));
}

TEST(cancelled_spans_do_not_choke_the_queue)
{
    open_queue((gpulap_queue_options){.capacity = 4, .flags = GPULAP_QUEUE_TIMELINE});
    for (int round = 0; round < 10; round++) {
        for (int i = 0; i < 5; i++)
            assert_ok(gpulap_span_cancel(queue, begin_span(stream, 0)));
        assert_between(gpulap_queue_next_poll_ns(queue), 0, MILLISECOND);
        CU(cuStreamSynchronize(stream));
        assert_nothing_ready();
    }
}

TEST(with_the_option_off_there_are_no_anchors)
{
    ONLY_SIMULATED();
    long objects = simcuda_live_objects();
    open_queue((gpulap_queue_options){0});
    span_of_spin(stream, 0, 0);
    collect_one();
    assert_int_equal(simcuda_live_objects() - objects, 2);
}

int main(int argc, char **argv)
{
    const struct CMUnitTest cases[] = {
        CASE(queueing_delay_shows),
        CASE(laps_abut_and_nested_spans_nest_across_anchors),
        CASE(bounds_hold_and_nothing_waits_when_anchors_are_stuck),
        CASE(cancelled_spans_do_not_choke_the_queue),
        CASE(with_the_option_off_there_are_no_anchors),
    };
    return RUN_CASES(cases);
}
