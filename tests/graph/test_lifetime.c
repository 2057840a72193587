/* How long graphs and what they need live. */
#include "graph/fixture.h"

TEST(a_program_that_times_no_graph_loads_and_allocates_nothing)
{
    ONLY_SIMULATED();
    long objects = simcuda_live_objects();
    span_of_spin(stream, 0, 0);
    collect_one();
    assert_int_equal(simcuda_live_objects() - objects, 2); /* The span's events. */
}

TEST(a_marked_graph_outlives_its_queue_and_its_attachment)
{
    NOT_INSTRUMENTED();
    source = capture_spans(2);
    executable = gpu_instantiate(source);
    gate held = gate_close(stream);
    CU(cuGraphLaunch(executable, stream));
    gpulap_queue_destroy(queue);
    assert_ok(gpulap_detach(gl));
    gate_open(held);
    CU(cuGraphExecDestroy(executable));
    executable = gpu_instantiate(source);
    CU(cuGraphLaunch(executable, stream));
    assert_int_equal(cuStreamSynchronize(stream), CUDA_SUCCESS);

    /* A later queue hears nothing of it, though they share a ring. */
    assert_ok(gpulap_attach(NULL, NULL, &gl));
    open_queue((gpulap_queue_options){0});
    CUgraph newer = capture_spans(1);
    replay_and_collect(0);
    CU(cuGraphDestroy(newer));
}

TEST(a_queue_takes_over_the_ring_of_an_earlier_one)
{
    ONLY_SIMULATED();
    long objects = 0;
    for (int round = 0; round < 5; round++) {
        reopen_queue((gpulap_queue_options){0});
        source = capture_spans(2);
        replay_and_collect(2);
        assert_replay(results, 2, 1);
        CU(cuGraphLaunch(executable, stream)); /* Never read. */
        CU(cuStreamSynchronize(stream));
        destroy_graphs();
        assert_true(round == 0 || simcuda_live_objects() == objects);
        objects = simcuda_live_objects();
        assert_int_equal(counters().dropped, 0);
    }
}

static CUgraph capture_brief(uint64_t tag)
{
    gpu_begin_capture(stream);
    span_of_spin(stream, tag, 1);
    return gpu_end_capture(stream);
}

static void make_and_destroy(int count, bool replays)
{
    for (int i = 0; i < count; i++) {
        source = capture_brief(0);
        if (replays && i % 4 == 0)
            replay_and_collect(1);
        destroy_graphs();
    }
}

TEST(memory_stays_flat_as_graphs_come_and_go_polled_or_not)
{
    NOT_INSTRUMENTED();
    CUgraph lasting = capture_brief(9);
    CUgraphExec lasting_executable = gpu_instantiate(lasting);
    CU(cuGraphLaunch(lasting_executable, stream));
    collect_one();
    make_and_destroy(100, true);
    int64_t before = heap_bytes();
    make_and_destroy(50000, true);
    source = capture_brief(7);
    executable = gpu_instantiate(source);
    CU(cuGraphLaunch(executable, stream));
    CU(cuStreamSynchronize(stream));
    destroy_graphs();
    make_and_destroy(50000, false);
    assert_between(heap_bytes() - before, INT64_MIN, 500000); /* 5 bytes for each. */
    assert_int_equal(collect_one().tag, 7);

    /* The queue has long forgotten this one, but its stamps tell all. */
    CU(cuGraphLaunch(lasting_executable, stream));
    gpulap_result result = collect_one();
    assert_true(result.tag == 9 && result.replay == 2 && counters().dropped == 0);
    CU(cuGraphExecDestroy(lasting_executable));
    CU(cuGraphDestroy(lasting));
}

TEST(thousands_of_graphs_can_be_alive_at_once)
{
    NOT_INSTRUMENTED();
    static CUgraph graphs[5000];
    for (size_t i = 0; i < COUNT_OF(graphs); i++)
        graphs[i] = capture_brief(i);
    for (size_t i = 0; i < COUNT_OF(graphs); i++) {
        source = graphs[i];
        if (i % 100 == 0) {
            replay_and_collect(1);
            assert_true(results[0].tag == i && results[0].replay == 1);
        }
        destroy_graphs();
    }
}

TEST(a_graph_can_be_instantiated_any_number_of_times)
{
    source = capture_brief(0);
    for (uint64_t i = 1; i <= 600; i++) {
        executable = gpu_instantiate(source);
        CU(cuGraphLaunch(executable, stream));
        CU(cuStreamSynchronize(stream));
        assert_int_equal(collect_one().replay, i);
        CU(cuGraphExecDestroy(executable));
    }
    executable = NULL;
}

TEST(after_a_reset_the_ring_is_never_touched)
{
    IN_OWN_PROCESS(NULL);
    source = capture_spans(1);
    replay_and_collect(1);
    destroy_graphs();
    CU(cuDevicePrimaryCtxReset(0));
    assert_status(gpulap_queue_poll(queue, results, 1, &(size_t){0}), GPULAP_CONTEXT_LOST);
    gpulap_abandon(gl);
    gpulap_queue_destroy(queue);

    assert_ok(gpulap_attach(gpu_open(), NULL, &gl));
    stream = gpu_new_stream();
    open_queue((gpulap_queue_options){0});
    source = capture_spans(1);
    replay_and_collect(1);
    assert_replay(results, 1, 1);
}

TEST(a_lasting_graph_keeps_its_count_while_the_counters_go_round)
{
    ONLY_SIMULATED();
    source = capture_brief(0);
    replay_and_collect(1);
    replay_and_collect(1);
    /* Each has 1024 roots, and so takes as many counters. */
    CUgraph work = capture_brief(0);
    CUDA_KERNEL_NODE_PARAMS kernel = {0};
    CUgraphNode nodes[2];
    CU(cuGraphGetNodes(work, nodes, &(size_t){COUNT_OF(nodes)}));
    CU(cuGraphKernelNodeGetParams(nodes[1], &kernel));
    for (int i = 0; i < 257; i++) {
        CUgraph wide;
        CU(cuGraphCreate(&wide, 0));
        for (size_t k = 0; k < COUNT_OF(results); k++)
            CU(cuGraphAddKernelNode(nodes, wide, NULL, 0, &kernel));
        assert_ok(gpulap_graph_time_nodes(queue, wide, 0));
        CUgraphExec wide_executable = gpu_instantiate(wide);
        if (i >= 254) {
            CU(cuGraphLaunch(wide_executable, stream));
            collect(results, COUNT_OF(results));
        }
        CU(cuGraphExecDestroy(wide_executable));
        CU(cuGraphDestroy(wide));
    }
    CU(cuGraphDestroy(work));
    replay_and_collect(1);
    assert_int_equal(results[0].replay, 3);
}

int main(int argc, char **argv)
{
    const struct CMUnitTest cases[] = {
        OWN_CASE(a_program_that_times_no_graph_loads_and_allocates_nothing),
        OWN_CASE(a_marked_graph_outlives_its_queue_and_its_attachment),
        OWN_CASE(a_queue_takes_over_the_ring_of_an_earlier_one),
        OWN_CASE(memory_stays_flat_as_graphs_come_and_go_polled_or_not),
        OWN_CASE(thousands_of_graphs_can_be_alive_at_once),
        OWN_CASE(a_graph_can_be_instantiated_any_number_of_times),
        OWN_CASE(after_a_reset_the_ring_is_never_touched),
        OWN_CASE(a_lasting_graph_keeps_its_count_while_the_counters_go_round),
    };
    return RUN_CASES(cases);
}
