/* Launching, and the lifetimes around it. */
#include "graph/fixture.h"

static void assert_replay(const gpulap_result *first, int spans, uint64_t replay)
{
    for (int i = 0; i < spans; i++) {
        assert_true(first[i].replay == replay && first[i].tag == (uint64_t)i + 1);
        assert_units(first[i], i + 1);
    }
}

static void launch_by_hand(void)
{
    assert_ok(gpulap_graph_before_launch(graph, stream));
    CU(cuGraphLaunch(executable, stream));
    assert_ok(gpulap_graph_after_launch(graph));
}

TEST(queued_replays_each_give_their_own_results)
{
    source = capture_spans(3);
    tie();
    gate held = gate_close(stream);
    for (int i = 0; i < 32; i++) {
        assert_ok(gpulap_graph_launch(graph, stream));
        launch_by_hand();
    }
    assert_nothing_ready();
    gate_open(held);
    collect(results, (size_t)3 * 64);
    for (size_t i = 0; i < 64; i++)
        assert_replay(&results[3 * i], 3, i + 1);
}

TEST(a_launch_we_are_not_told_of_neither_corrupts_nor_forges)
{
    source = capture_spans(2);
    tie();
    replay_and_collect(2);
    launch_by_hand();
    CU(cuStreamSynchronize(stream));
    gate held = gate_close(stream);
    CU(cuGraphLaunch(executable, stream));
    size_t count;
    assert_ok(gpulap_queue_poll(queue, results, 8, &count));
    assert_int_equal(count, 2);
    gate_open(held);
    CU(cuStreamSynchronize(stream));
    assert_nothing_ready();
}

TEST(no_launch_between_the_calls_gives_no_old_time)
{
    source = capture_spans(2);
    tie();
    replay_and_collect(2);
    assert_ok(gpulap_graph_before_launch(graph, stream));
    assert_fails(gpulap_graph_before_launch(graph, stream), GPULAP_INVALID_STATE, UNPAIRED_LAUNCH);
    assert_fails(gpulap_graph_launch(graph, stream), GPULAP_INVALID_STATE, UNPAIRED_LAUNCH);
    assert_fails(gpulap_graph_after_launch(graph), GPULAP_INVALID_STATE, NOT_LAUNCHED);
    assert_fails(gpulap_graph_after_launch(graph), GPULAP_INVALID_STATE, UNPAIRED_LAUNCH);
    assert_nothing_ready();
    assert_int_equal(counters().pending, 0);
    replay_and_collect(2);
    assert_replay(results, 2, 3);
}

TEST(a_full_queue_drops_whole_replays_but_they_still_run)
{
    source = capture_spans(3);
    tie();
    for (int i = 0; i < 256 - 2; i++)
        span_of_spin(stream, 0, 0);
    gpulap_timer *timer;
    int64_t ns;
    assert_ok(gpulap_timer_create(gl, &timer));
    assert_ok(gpulap_timer_start(timer, stream));
    assert_fails(gpulap_graph_launch(graph, stream), GPULAP_NOT_TIMED, NONE);
    assert_contains(gpulap_last_error()->message, "full");
    assert_ok(gpulap_timer_stop(timer));
    assert_ok(gpulap_timer_wait(timer, PATIENCE, &ns));
    assert_spun(ns, 6 * UNIT);
    gpulap_timer_destroy(timer);
    assert_fails(gpulap_graph_before_launch(graph, stream), GPULAP_QUEUE_FULL, NONE);
    assert_ok(gpulap_graph_after_launch(graph));
    assert_int_equal(counters().dropped, 6);
    collect(results, 256 - 2);
    replay_and_collect(3);
    assert_replay(results, 3, 3);
}

TEST(sampling_picks_whole_replays)
{
    source = capture_spans(2);
    tie();
    assert_ok(gpulap_queue_sample(queue, 3));
    for (int i = 0; i < 6; i++)
        launch_by_hand();
    collect(results, 4);
    assert_true(results[1].replay == 1 && counters().pending == 0);
    assert_between((int64_t)results[2].replay, 4, 6);
}

TEST(each_executable_of_a_graph_is_timed_apart)
{
    source = capture_spans(2);
    tie();
    CUgraphExec twin = gpu_instantiate(source);
    gpulap_graph *twins_graph;
    assert_ok(gpulap_graph_create(queue, source, twin, &twins_graph));
    gate held = gate_close(stream);
    launch_by_hand();
    launch_by_hand();
    assert_ok(gpulap_graph_launch(twins_graph, stream));
    gate_open(held);
    collect(results, 6);
    assert_replay(&results[2], 2, 2);
    assert_replay(&results[4], 2, 1);
    gpulap_graph_destroy(twins_graph);
    CU(cuGraphExecDestroy(twin));
}

TEST(an_updated_executable_is_timed_through_its_first_graph)
{
    source = capture_spans(1);
    tie();
    gpu_begin_capture(stream);
    span_of_spin(stream, 1, 4 * UNIT);
    CUgraph newer = gpu_end_capture(stream);
    CUgraphExecUpdateResultInfo info;
    CU(cuGraphExecUpdate(executable, newer, &info));
    replay_and_collect(1);
    assert_units(results[0], 4);

    gpulap_graph *wrong;
    assert_fails(gpulap_graph_create(queue, newer, executable, &wrong), GPULAP_INVALID_HANDLE,
                 GRAPH_MISMATCH);
    assert_ok(gpulap_graph_before_launch(graph, stream));
    CU(cuGraphExecUpdate(executable, newer, &info));
    CU(cuGraphLaunch(executable, stream));
    assert_fails(gpulap_graph_after_launch(graph), GPULAP_INVALID_STATE, NOT_LAUNCHED);
    CU(cuGraphDestroy(newer));
}

TEST(a_destroyed_source_graph_is_a_typed_error)
{
    source = capture_spans(2);
    tie();
    assert_ok(gpulap_graph_before_launch(graph, stream));
    CU(cuGraphLaunch(executable, stream));
    CU(cuGraphDestroy(source));
    gpulap_graph *second;
    assert_fails(gpulap_graph_create(queue, source, executable, &second), GPULAP_INVALID_HANDLE,
                 GRAPH_MISMATCH);
    source = NULL;
    assert_fails(gpulap_graph_after_launch(graph), GPULAP_INVALID_HANDLE, GRAPH_MISMATCH);
    assert_fails(gpulap_graph_launch(graph, stream), GPULAP_INVALID_HANDLE, GRAPH_MISMATCH);

    /* The events that could not be swapped out must not turn up in other spans. */
    span_of_spin(stream, 7, 5 * UNIT);
    CU(cuStreamSynchronize(stream));
    gate held = gate_close(stream);
    CU(cuGraphLaunch(executable, stream));
    size_t count;
    assert_ok(gpulap_queue_poll(queue, results, 8, &count));
    assert_true(count == 1 && results[0].tag == 7);
    objects_left_to_context += 3;
    gate_open(held);
}

TEST(replays_in_flight_outlive_their_graph)
{
    source = capture_spans(2);
    tie();
    gate held = gate_close(stream);
    launch_by_hand();
    assert_ok(gpulap_graph_before_launch(graph, stream));
    CU(cuGraphLaunch(executable, stream));
    gpulap_graph_destroy(graph);
    graph = NULL;
    gate_open(held);
    collect(results, 4);
    assert_replay(&results[2], 2, 2);
}

TEST(the_callers_graph_outlives_all_of_gpulap)
{
    source = capture_spans(2);
    tie();
    gate held = gate_close(stream);
    launch_by_hand();
    gpulap_queue_destroy(queue);
    queue = NULL;
    assert_fails(gpulap_graph_launch(graph, stream), GPULAP_INVALID_HANDLE, QUEUE_DESTROYED);
    gpulap_graph_destroy(graph);
    graph = NULL;
    assert_ok(gpulap_detach(gl));
    gl = NULL;
    gate_open(held);

    CUgraphExec later = gpu_instantiate(source);
    CU(cuGraphLaunch(later, stream));
    CU(cuGraphLaunch(executable, stream));
    assert_int_equal(cuStreamSynchronize(stream), CUDA_SUCCESS);
    CU(cuGraphExecDestroy(later));
}

TEST(a_detach_in_mid_launch_is_a_typed_error)
{
    source = capture_spans(2);
    tie();
    assert_ok(gpulap_graph_before_launch(graph, stream));
    assert_ok(gpulap_detach(gl));
    gl = NULL;
    CU(cuGraphLaunch(executable, stream));
    assert_status(gpulap_graph_after_launch(graph), GPULAP_DETACHED);
    assert_status(gpulap_graph_launch(graph, stream), GPULAP_DETACHED);
    objects_left_to_context += 3;
}

TEST(a_replay_into_a_capture_is_refused_unharmed)
{
    source = capture_spans(1);
    tie();
    gpu_begin_capture(stream);
    assert_status(gpulap_graph_launch(graph, stream), GPULAP_CAPTURING);
    CU(cuGraphDestroy(gpu_end_capture(stream)));
}

TEST(replays_take_their_place_on_the_timeline)
{
    gpulap_queue_destroy(queue);
    open_queue((gpulap_queue_options){.flags = GPULAP_QUEUE_TIMELINE});
    source = capture_spans(2);
    tie();
    gpulap_span around = begin_span(stream, 0);
    launch_by_hand();
    launch_by_hand();
    assert_ok(gpulap_span_end(queue, around));
    collect(results, 5);
    assert_between(results[0].began_ns, results[4].began_ns, results[0].ended_ns);
    assert_int_equal(results[1].began_ns, results[0].ended_ns);
    assert_at_least(results[2].began_ns, results[1].ended_ns);
    assert_between(results[3].ended_ns, results[2].ended_ns + UNIT, results[4].ended_ns);
}

int main(int argc, char **argv)
{
    const struct CMUnitTest cases[] = {
        OWN_CASE(queued_replays_each_give_their_own_results),
        OWN_CASE(a_launch_we_are_not_told_of_neither_corrupts_nor_forges),
        OWN_CASE(no_launch_between_the_calls_gives_no_old_time),
        OWN_CASE(a_full_queue_drops_whole_replays_but_they_still_run),
        OWN_CASE(sampling_picks_whole_replays),
        OWN_CASE(each_executable_of_a_graph_is_timed_apart),
        OWN_CASE(an_updated_executable_is_timed_through_its_first_graph),
        OWN_CASE(a_destroyed_source_graph_is_a_typed_error),
        OWN_CASE(replays_in_flight_outlive_their_graph),
        OWN_CASE(the_callers_graph_outlives_all_of_gpulap),
        OWN_CASE(a_detach_in_mid_launch_is_a_typed_error),
        OWN_CASE(a_replay_into_a_capture_is_refused_unharmed),
        OWN_CASE(replays_take_their_place_on_the_timeline),
    };
    return RUN_CASES(cases);
}
