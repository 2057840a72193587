/* Spans begun and ended during a capture. */
#include "graph/fixture.h"

TEST(spans_laps_and_nesting_work_in_every_capture_mode)
{
    for (CUstreamCaptureMode mode = 0; mode <= CU_STREAM_CAPTURE_MODE_RELAXED; mode++) {
        CU(cuStreamBeginCapture(stream, mode));
        gpulap_span outer = begin_span(stream, 9);
        gpulap_span span = begin_span(stream, 1);
        gpu_spin(stream, UNIT);
        assert_ok(gpulap_span_lap(queue, &span, label_for("lap")));
        gpu_spin(stream, 2 * UNIT);
        assert_ok(gpulap_span_end(queue, span));
        assert_ok(gpulap_span_end(queue, outer));
        assert_fails(gpulap_span_end(queue, outer), GPULAP_INVALID_HANDLE, STALE_SPAN);
        source = gpu_end_capture(stream);
        assert_int_equal(count_nodes(), 2 + 3);
        assert_int_equal(counters().pending, 0);

        tie();
        replay_and_collect(3);
        for (int i = 0; i < 3; i++)
            assert_units(results[i], i + 1);
        assert_true(results[0].tag == 1 && results[1].tag == 1 && results[2].tag == 9);
        assert_string_equal(results[1].name, "lap");
        assert_int_equal(results[0].stream_id, gpu_stream_id(stream));
        destroy_graphs();
    }
}

TEST(forked_branches_keep_their_own_times)
{
    CUstream side = gpu_new_stream();
    gpu_begin_capture(stream);
    gpulap_span whole = begin_span(stream, 0);
    span_of_spin(stream, 1, UNIT);
    gpu_follow(side, stream);
    span_of_spin(stream, 5, 5 * UNIT);
    span_of_spin(side, 2, 2 * UNIT);
    span_of_spin(side, 11, UNIT);
    gpu_follow(stream, side);
    span_of_spin(stream, 3, 3 * UNIT);
    assert_ok(gpulap_span_end(queue, whole));
    source = gpu_end_capture(stream);
    CU(cuStreamDestroy(side));

    tie();
    replay_and_collect(6);
    for (int i = 0; i < 5; i++) {
        assert_units(results[i], (int64_t)results[i].tag % 10);
        assert_true(results[i].flags & GPULAP_RESULT_BRANCHED);
    }
    assert_units(*tagged(0, 6), 1 + 5 + 3);
}

TEST(a_capture_on_the_per_thread_stream_works)
{
    gpu_begin_capture(CU_STREAM_PER_THREAD);
    span_of_spin(CU_STREAM_PER_THREAD, 1, UNIT);
    source = gpu_end_capture(CU_STREAM_PER_THREAD);
    tie();
    replay_and_collect(1);
    assert_units(results[0], 1);
}

TEST(readings_that_cannot_be_trusted_are_flagged)
{
    NOT_INSTRUMENTED();
    gpu_begin_capture(stream);
    for (uint64_t i = 0; i < 4; i++)
        span_of_spin(stream, i, UNIT);
    for (uint64_t i = 4; i < 24; i++)
        span_of_spin(stream, i, 1);
    span_of_spin(stream, 24, UNIT);
    span_of_spin(stream, 25, UNIT);
    span_of_spin(stream, 26, 0);
    source = gpu_end_capture(stream);
    tie();
    replay_and_collect(27);
    replay_and_collect(27);

    assert_int_equal(results[0].flags, GPULAP_RESULT_AT_LAUNCH);
    assert_int_equal(results[1].flags, GPULAP_RESULT_AT_LAUNCH);
    assert_int_equal(results[2].flags, 0);
    int crowded = 0;
    for (int i = 4; i < 24; i++)
        crowded += results[i].flags == GPULAP_RESULT_CROWDED;
    assert_between(crowded, 18, 20);
    /* The chain has fallen behind, so the long span after them starts late. */
    assert_int_equal(results[24].flags, GPULAP_RESULT_CROWDED);
    assert_int_equal(results[25].flags, 0);
    assert_true(results[26].flags == GPULAP_RESULT_CROWDED && results[26].duration_ns == 0);
}

TEST(a_span_left_open_is_an_error_until_it_is_cancelled)
{
    gpu_begin_capture(stream);
    span_of_spin(stream, 1, UNIT);
    gpu_spin(stream, UNIT);
    gpulap_span open = begin_span(stream, 2);
    source = gpu_end_capture(stream);
    executable = gpu_instantiate(source);
    assert_fails(gpulap_span_end(queue, open), GPULAP_INVALID_STATE, CAPTURE_OVER);
    gpu_begin_capture(stream);
    assert_fails(gpulap_span_end(queue, open), GPULAP_INVALID_STATE, CAPTURE_OVER);
    CU(cuGraphDestroy(gpu_end_capture(stream)));
    assert_fails(gpulap_graph_create(queue, source, executable, &graph), GPULAP_INVALID_STATE,
                 SPAN_LEFT_OPEN);

    assert_ok(gpulap_span_cancel(queue, open));
    assert_fails(gpulap_span_cancel(queue, open), GPULAP_INVALID_HANDLE, STALE_SPAN);
    assert_ok(gpulap_graph_create(queue, source, executable, &graph));
    replay_and_collect(1);
    assert_units(results[0], 1);
}

TEST(an_invalidated_capture_is_a_typed_error)
{
    gpu_begin_capture(stream);
    gpulap_span span = begin_span(stream, 1);
    assert_int_equal(cuStreamSynchronize(stream), CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED);
    assert_fails(gpulap_span_end(queue, span), GPULAP_INVALID_STATE, CAPTURE_OVER);
    assert_fails(gpulap_span_begin(queue, stream, label, 2, &span), GPULAP_INVALID_STATE,
                 CAPTURE_OVER);
    CUgraph none;
    assert_int_equal(cuStreamEndCapture(stream, &none), CUDA_ERROR_STREAM_CAPTURE_INVALIDATED);
    assert_int_equal(counters().pending, 0);
}

TEST(an_abandoned_captures_spans_never_pass_to_a_new_graph)
{
    for (int i = 0; i < 50; i++) {
        CU(cuGraphDestroy(capture_spans(3)));
        gpu_begin_capture(stream);
        gpu_spin(stream, 0);
        CUgraph plain = gpu_end_capture(stream);
        CUgraphExec plain_executable = gpu_instantiate(plain);
        assert_fails(gpulap_graph_create(queue, plain, plain_executable, &graph),
                     GPULAP_INVALID_HANDLE, NO_SPANS);
        CU(cuGraphExecDestroy(plain_executable));
        CU(cuGraphDestroy(plain));
    }
    CU(cuGraphDestroy(capture_spans(3)));
    source = capture_spans(1);
    tie();
    replay_and_collect(1);
}

TEST(two_queues_in_one_capture_keep_apart_as_graphs_come_and_go)
{
    gpulap_queue *ours = queue;
    open_queue((gpulap_queue_options){0});
    gpulap_queue *theirs = queue;
    objects_left_to_context = 2;
    for (uint64_t round = 0; round < 40; round++) {
        gpu_begin_capture(stream);
        for (uint64_t i = 0; i < 6; i++) {
            queue = (i + round) % 2 ? ours : theirs;
            span_of_spin(stream, round, 1);
        }
        source = gpu_end_capture(stream);
        queue = ours;
        tie();
        replay_and_collect(3);
        assert_true(results[0].tag == round && results[2].tag == round);
        destroy_graphs();
    }
    gpulap_queue_destroy(theirs);
}

TEST(a_failed_lap_never_lets_its_span_run_on)
{
    ONLY_SIMULATED();
    gpu_begin_capture(stream);
    gpulap_span span = begin_span(stream, 1);
    gpu_spin(stream, UNIT);
    simcuda_fail_calls("cuGraphAddEventRecordNode", CUDA_ERROR_OUT_OF_MEMORY);
    assert_status(gpulap_span_lap(queue, &span, label), GPULAP_OUT_OF_MEMORY);
    simcuda_fail_calls(NULL, CUDA_SUCCESS);
    gpu_spin(stream, UNIT);
    assert_fails(gpulap_span_end(queue, span), GPULAP_INVALID_STATE, SPAN_LEFT_OPEN);
    source = gpu_end_capture(stream);
}

TEST(only_the_latest_graphs_are_remembered)
{
    static CUgraph graphs[GPULAP_MAX_GRAPHS];
    source = capture_spans(1);
    tie();
    for (size_t i = 0; i < COUNT_OF(graphs); i++)
        graphs[i] = capture_spans(1);
    gpulap_graph *second;
    assert_fails(gpulap_graph_create(queue, source, executable, &second), GPULAP_INVALID_HANDLE,
                 NO_SPANS);
    replay_and_collect(1);
    for (size_t i = COUNT_OF(graphs); i-- > 0;)
        CU(cuGraphDestroy(graphs[i]));
}

TEST(a_graph_that_could_never_fit_the_queue_is_refused)
{
    gpu_begin_capture(stream);
    assert_ok(gpulap_span_cancel(queue, begin_span(stream, 0)));
    for (int i = 0; i < 256; i++)
        span_of_spin(stream, 0, 1);
    gpulap_span span;
    assert_status(gpulap_span_begin(queue, stream, label, 0, &span), GPULAP_LIMIT);
    source = gpu_end_capture(stream);
    executable = gpu_instantiate(source);
    assert_status(gpulap_graph_create(queue, source, executable, &graph), GPULAP_LIMIT);
}

int main(int argc, char **argv)
{
    const struct CMUnitTest cases[] = {
        OWN_CASE(spans_laps_and_nesting_work_in_every_capture_mode),
        OWN_CASE(forked_branches_keep_their_own_times),
        OWN_CASE(a_capture_on_the_per_thread_stream_works),
        OWN_CASE(readings_that_cannot_be_trusted_are_flagged),
        OWN_CASE(a_span_left_open_is_an_error_until_it_is_cancelled),
        OWN_CASE(an_invalidated_capture_is_a_typed_error),
        OWN_CASE(an_abandoned_captures_spans_never_pass_to_a_new_graph),
        OWN_CASE(two_queues_in_one_capture_keep_apart_as_graphs_come_and_go),
        OWN_CASE(a_failed_lap_never_lets_its_span_run_on),
        OWN_CASE(only_the_latest_graphs_are_remembered),
        OWN_CASE(a_graph_that_could_never_fit_the_queue_is_refused),
    };
    return RUN_CASES(cases);
}
