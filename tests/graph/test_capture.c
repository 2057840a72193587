/* Spans begun and ended during a capture. */
#include "graph/fixture.h"

TEST(spans_laps_and_nesting_work_in_every_capture_mode)
{
    for (CUstreamCaptureMode mode = 0; mode <= CU_STREAM_CAPTURE_MODE_RELAXED; mode++) {
        CU(cuStreamBeginCapture(stream, mode));
        gpulap_span outer = begin_named(stream, "outer", 9);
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

        replay_and_collect(3);
        for (int i = 0; i < 3; i++) {
            assert_units(results[i], i + 1);
            assert_parent(&results[i], i < 2 ? "outer" : "none");
            assert_true(results[i].replay == 1 && results[i].flags == 0);
        }
        assert_true(results[0].tag == 1 && results[1].tag == 1 && results[2].tag == 9);
        assert_string_equal(results[1].name, "lap");
        assert_int_equal(results[0].duration_ns + results[1].duration_ns, results[2].duration_ns);
        assert_int_equal(results[0].stream_id, 0);
        destroy_graphs();
    }
    assert_true(counters().begun == 9 && counters().delivered == 9);
}

TEST(forked_branches_keep_their_own_times_and_parents)
{
    NOT_INSTRUMENTED();
    CUstream side = gpu_new_stream();
    gpu_begin_capture(stream);
    gpulap_span whole = begin_named(stream, "whole", 0);
    span_of_spin(stream, 1, UNIT);
    gpu_follow(side, stream);
    gpulap_span left = begin_named(stream, "left", 15);
    span_of_spin(side, 2, 2 * UNIT);
    span_of_spin(stream, 5, 5 * UNIT);
    span_of_spin(side, 11, UNIT);
    assert_ok(gpulap_span_end(queue, left));
    gpu_follow(stream, side);
    span_of_spin(stream, 3, 3 * UNIT);
    assert_ok(gpulap_span_end(queue, whole));
    source = gpu_end_capture(stream);
    CU(cuStreamDestroy(side));

    replay_and_collect(7);
    for (int i = 0; i < 6; i++) {
        assert_units(results[i], (int64_t)results[i].tag % 10);
        assert_int_equal(results[i].flags, 0);
        assert_parent(&results[i], results[i].tag == 5 ? "left" : "whole");
    }
    assert_units(*tagged(0, 7), 1 + 5 + 3);
}

TEST(a_capture_on_the_per_thread_stream_works)
{
    gpu_begin_capture(CU_STREAM_PER_THREAD);
    span_of_spin(CU_STREAM_PER_THREAD, 1, UNIT);
    source = gpu_end_capture(CU_STREAM_PER_THREAD);
    replay_and_collect(1);
    assert_units(results[0], 1);
}

TEST(the_marks_own_cost_is_taken_off_inner_marks_included)
{
    NOT_INSTRUMENTED();
    enum {
        KERNELS = 200
    };
    const int64_t length = 5 * MICROSECOND;
    clocks(0);
    gpu_begin_capture(stream);
    for (size_t i = 0; i < KERNELS; i++)
        clocked_spin(stream, length, i);
    source = gpu_end_capture(stream);
    replay_and_collect(0);
    replay_and_collect(0);
    int64_t unmarked_ns = own_time_ns(0, KERNELS - 1);
    destroy_graphs();

    gpu_begin_capture(stream);
    gpulap_span outer = begin_span(stream, 0);
    for (size_t i = 0; i < KERNELS; i++) {
        gpulap_span span = begin_span(stream, 0);
        clocked_spin(stream, length, i);
        assert_ok(gpulap_span_end(queue, span));
    }
    assert_ok(gpulap_span_end(queue, outer));
    source = gpu_end_capture(stream);
    replay_and_collect(KERNELS + 1);
    int64_t added_ns = own_time_ns(0, KERNELS - 1) - unmarked_ns;
    assert_at_least(added_ns, (int64_t)KERNELS * 300);
    assert_between(results[KERNELS].duration_ns - unmarked_ns, -added_ns / 4, added_ns / 4);
}

TEST(a_span_with_nothing_in_it_reads_zero)
{
    gpu_begin_capture(stream);
    gpu_spin(stream, UNIT);
    span_of_spin(stream, 1, 0);
    span_of_spin(stream, 2, UNIT);
    source = gpu_end_capture(stream);
    replay_and_collect(2);
    assert_true(results[0].status == GPULAP_OK && results[0].duration_ns == 0);
    assert_parent(&results[0], "none");
}

/* One branch has marks, and the other is a plain kernel. Gives the span around both. */
static gpulap_result span_of_two_branches(int marks, int64_t marked_ns, int64_t plain_ns)
{
    CUstream side = gpu_new_stream();
    gpu_begin_capture(stream);
    gpulap_span whole = begin_span(stream, 1);
    gpu_follow(side, stream);
    gpu_spin(stream, plain_ns);
    for (int i = 0; i < marks; i++)
        span_of_spin(side, 0, marked_ns / marks);
    gpu_follow(stream, side);
    assert_ok(gpulap_span_end(queue, whole));
    source = gpu_end_capture(stream);
    replay_and_collect((size_t)marks + 1);
    assert_int_equal(results[0].flags, 0);
    destroy_graphs();
    CU(cuStreamDestroy(side));
    return results[marks];
}

TEST(marks_on_one_branch_make_a_span_doubtful_only_if_they_may_have_decided_it)
{
    NOT_INSTRUMENTED();
    gpulap_result result = span_of_two_branches(100, UNIT, 5 * UNIT);
    assert_between(result.duration_ns, 5 * UNIT - MICROSECOND, 5 * UNIT + UNIT / 4);
    assert_int_equal(result.flags, 0);
    /* Without the marks the plain branch might end last, and nothing shows when it ends. */
    assert_int_equal(span_of_two_branches(100, 5 * UNIT, UNIT).flags, GPULAP_RESULT_BRANCHED);
    assert_int_equal(span_of_two_branches(2, 5 * UNIT, UNIT).flags, 0);
}

TEST(spans_that_do_not_end_in_their_capture_are_counted)
{
    gpu_begin_capture(stream);
    span_of_spin(stream, 1, UNIT);
    gpulap_span late = begin_span(stream, 2);
    gpulap_span later = begin_span(stream, 3);
    gpulap_span cancelled = begin_span(stream, 4);
    begin_span(stream, 5);
    source = gpu_end_capture(stream);
    assert_fails(gpulap_span_end(queue, late), GPULAP_INVALID_STATE, CAPTURE_OVER);
    gpu_begin_capture(stream);
    assert_fails(gpulap_span_end(queue, later), GPULAP_INVALID_STATE, CAPTURE_OVER);
    CU(cuGraphDestroy(gpu_end_capture(stream)));
    assert_ok(gpulap_span_cancel(queue, cancelled));
    assert_fails(gpulap_span_cancel(queue, cancelled), GPULAP_INVALID_HANDLE, STALE_SPAN);

    replay_and_collect(1);
    assert_units(results[0], 1);
    assert_int_equal(counters().untimed, 3);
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
    assert_true(counters().pending == 0 && counters().untimed == 2);
}

TEST(a_capture_in_another_context_is_refused_unharmed)
{
    CUcontext other = gpu_new_context();
    CUstream foreign = gpu_new_stream();
    gpulap_span span;
    gpu_begin_capture(foreign);
    assert_fails(gpulap_span_begin(queue, foreign, label, 0, &span), GPULAP_INVALID_HANDLE,
                 WRONG_CONTEXT);
    source = gpu_end_capture(foreign);
    assert_int_equal(count_nodes(), 0);
    destroy_graphs();
    CU(cuCtxDestroy(other));
}

TEST(two_queues_in_one_capture_keep_apart_as_graphs_come_and_go)
{
    gpulap_queue *ours = queue;
    open_queue((gpulap_queue_options){0});
    gpulap_queue *theirs = queue;
    objects_left_to_context += RING_OBJECTS;
    for (uint64_t round = 0; round < 40; round++) {
        gpu_begin_capture(stream);
        for (uint64_t i = 0; i < 6; i++) {
            queue = (i + round) % 2 ? ours : theirs;
            span_of_spin(stream, round, 1);
        }
        source = gpu_end_capture(stream);
        queue = ours;
        replay_and_collect(3);
        assert_true(results[0].tag == round && results[2].tag == round && results[0].replay == 1);
        destroy_graphs();
    }
    gpulap_queue_destroy(theirs);
}

TEST(a_failed_lap_spoils_neither_the_capture_nor_the_chain)
{
    ONLY_SIMULATED();
    gpu_begin_capture(stream);
    gpulap_span span = begin_span(stream, 1);
    gpu_spin(stream, 3 * UNIT);
    simcuda_fail_calls("cuGraphAddKernelNode", CUDA_ERROR_OUT_OF_MEMORY);
    assert_status(gpulap_span_lap(queue, &span, label), GPULAP_OUT_OF_MEMORY);
    simcuda_fail_calls(NULL, CUDA_SUCCESS);
    gpu_spin(stream, 2 * UNIT);
    assert_ok(gpulap_span_lap(queue, &span, label));
    gpu_spin(stream, UNIT);
    assert_ok(gpulap_span_end(queue, span));
    source = gpu_end_capture(stream);
    replay_and_collect(1);
    assert_replay(results, 1, 1);
    assert_int_equal(counters().untimed, 2);
}

TEST(sampling_leaves_no_span_out_of_a_capture_and_picks_replays)
{
    assert_ok(gpulap_queue_sample(queue, 4));
    source = capture_spans(3);
    executable = gpu_instantiate(source);
    for (int i = 0; i < 12; i++)
        CU(cuGraphLaunch(executable, stream));
    collect(results, 9);
    CU(cuStreamSynchronize(stream));
    assert_nothing_ready();
    for (size_t i = 0; i < 3; i++) {
        assert_int_equal((results[3 * i].replay - 1) / 4, i);
        assert_replay(&results[3 * i], 3, results[3 * i].replay);
    }
    assert_ok(gpulap_queue_sample(queue, 0));
    replay_and_collect(0);
    assert_ok(gpulap_queue_sample(queue, 1));
    replay_and_collect(3);
    assert_replay(results, 3, 14);
}

TEST(a_graph_may_have_more_spans_than_the_queue_has_capacity)
{
    gpu_begin_capture(stream);
    gpulap_span spans[1000];
    for (size_t i = 0; i < COUNT_OF(spans); i++)
        spans[i] = begin_span(stream, i);
    gpu_spin(stream, UNIT);
    for (size_t i = 0; i < COUNT_OF(spans); i++)
        assert_ok(gpulap_span_end(queue, spans[i]));
    source = gpu_end_capture(stream);
    assert_int_equal(count_nodes(), 2 + (COUNT_OF(spans) + 6) / 7); /* 7 can end at one mark. */
    replay_and_collect(COUNT_OF(spans));
    for (size_t i = 0; i < COUNT_OF(spans); i++) {
        assert_int_equal(results[i].tag, i);
        assert_units(results[i], 1);
    }
}

TEST(a_span_around_more_branches_than_a_note_holds_is_flagged_but_delivered)
{
    NOT_INSTRUMENTED();
    CUstream sides[30];
    gpu_begin_capture(stream);
    gpulap_span whole = begin_named(stream, "whole", 1);
    for (size_t i = 0; i < COUNT_OF(sides); i++) {
        gpu_follow(sides[i] = gpu_new_stream(), stream);
        for (int k = 0; k < 10; k++)
            span_of_spin(sides[i], 0, UNIT / 10);
    }
    for (size_t i = 0; i < COUNT_OF(sides); i++)
        gpu_follow(stream, sides[i]);
    assert_ok(gpulap_span_end(queue, whole));
    source = gpu_end_capture(stream);
    replay_and_collect(301);
    for (size_t i = 0; i < 300; i++)
        assert_parent(&results[i], "whole");
    assert_spun(results[300].duration_ns, UNIT);
    assert_int_equal(results[300].flags, GPULAP_RESULT_BRANCHED);
    for (size_t i = 0; i < COUNT_OF(sides); i++)
        CU(cuStreamDestroy(sides[i]));
}

TEST(a_long_capture_outlasts_many_others_and_abandoned_ones_are_counted)
{
    CUstream other = gpu_new_stream();
    CU(cuStreamBeginCapture(stream, CU_STREAM_CAPTURE_MODE_RELAXED));
    gpulap_span span = begin_span(stream, 1);
    gpu_spin(stream, UNIT);
    for (int i = 0; i < 1000; i++) {
        if (i == 100)
            assert_ok(gpulap_span_end(queue, span));
        CU(cuStreamBeginCapture(other, CU_STREAM_CAPTURE_MODE_RELAXED));
        begin_span(other, 0);
        CU(cuGraphDestroy(gpu_end_capture(other)));
    }
    span_of_spin(stream, 2, 2 * UNIT);
    source = gpu_end_capture(stream);
    replay_and_collect(2);
    assert_replay(results, 2, 1);
    assert_between((int64_t)counters().untimed, 700, 1000);
    CU(cuStreamDestroy(other));
}

TEST(a_span_is_doubtful_if_an_unmarked_branch_may_have_hidden_its_marks)
{
    enum {
        INNER = 50
    };
    CUstream side = gpu_new_stream();
    gpu_begin_capture(stream);
    gpu_follow(side, stream);
    gpu_spin(side, 2 * UNIT);
    gpulap_span outer = begin_span(stream, INNER);
    for (uint64_t i = 0; i < INNER; i++)
        span_of_spin(stream, i, 1);
    gpu_follow(stream, side);
    assert_ok(gpulap_span_end(queue, outer));
    source = gpu_end_capture(stream);
    replay_and_collect(INNER + 1);
    for (size_t i = 0; i <= INNER; i++)
        assert_int_equal(results[i].flags, results[i].tag == INNER ? GPULAP_RESULT_BRANCHED : 0);
    CU(cuStreamDestroy(side));
}

int main(int argc, char **argv)
{
    const struct CMUnitTest cases[] = {
        OWN_CASE(spans_laps_and_nesting_work_in_every_capture_mode),
        OWN_CASE(forked_branches_keep_their_own_times_and_parents),
        OWN_CASE(a_capture_on_the_per_thread_stream_works),
        OWN_CASE(the_marks_own_cost_is_taken_off_inner_marks_included),
        OWN_CASE(a_span_with_nothing_in_it_reads_zero),
        OWN_CASE(marks_on_one_branch_make_a_span_doubtful_only_if_they_may_have_decided_it),
        OWN_CASE(spans_that_do_not_end_in_their_capture_are_counted),
        OWN_CASE(an_invalidated_capture_is_a_typed_error),
        OWN_CASE(a_capture_in_another_context_is_refused_unharmed),
        OWN_CASE(two_queues_in_one_capture_keep_apart_as_graphs_come_and_go),
        OWN_CASE(a_failed_lap_spoils_neither_the_capture_nor_the_chain),
        OWN_CASE(sampling_leaves_no_span_out_of_a_capture_and_picks_replays),
        OWN_CASE(a_graph_may_have_more_spans_than_the_queue_has_capacity),
        OWN_CASE(a_span_around_more_branches_than_a_note_holds_is_flagged_but_delivered),
        OWN_CASE(a_long_capture_outlasts_many_others_and_abandoned_ones_are_counted),
        OWN_CASE(a_span_is_doubtful_if_an_unmarked_branch_may_have_hidden_its_marks),
    };
    return RUN_CASES(cases);
}
