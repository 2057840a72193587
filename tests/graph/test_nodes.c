/* Timing every node of a graph that was built without gpulap. */
#include "graph/fixture.h"

static void capture_kernels(int count)
{
    gpu_begin_capture(stream);
    for (int i = 1; i <= count; i++)
        gpu_spin(stream, i * UNIT);
    source = gpu_end_capture(stream);
}

static void time_nodes_and_replay(size_t count)
{
    assert_ok(gpulap_graph_time_nodes(queue, source, 0));
    tie();
    replay_and_collect(count);
}

TEST(nodes_are_labelled_by_kernel_or_kind_and_tagged_by_position)
{
    CUdeviceptr buffer;
    CU(cuMemAlloc(&buffer, 64));
    gpu_begin_capture(stream);
    gpu_spin(stream, UNIT);
    CU(cuMemsetD8Async(buffer, 0, 64, stream));
    gpu_spin(stream, 3 * UNIT);
    source = gpu_end_capture(stream);
    time_nodes_and_replay(3);
    assert_int_equal(count_nodes(), 3 + 4);
    assert_string_equal(results[0].name, gpu_driver_version() >= 12030 ? "spin" : "kernel");
    assert_string_equal(results[1].name, "memset");
    assert_units(*tagged(0, 3), 1);
    assert_units(*tagged(2, 3), 3);
    assert_false(results[2].flags & GPULAP_RESULT_BRANCHED);
    assert_fails(gpulap_graph_time_nodes(queue, source, 0), GPULAP_INVALID_STATE, ALREADY_TIMED);
    CU(cuMemFree(buffer));
}

TEST(parallel_branches_stay_parallel)
{
    CUstream side = gpu_new_stream();
    gpu_begin_capture(stream);
    gpu_spin(stream, UNIT);
    gpu_follow(side, stream);
    gpu_spin(stream, 5 * UNIT);
    gpu_spin(side, 3 * UNIT);
    gpu_follow(stream, side);
    gpu_spin(stream, 2 * UNIT);
    source = gpu_end_capture(stream);
    CU(cuStreamDestroy(side));
    time_nodes_and_replay(4);

    gate held = gate_close(stream);
    gpulap_span whole = begin_span(stream, 99);
    assert_ok(gpulap_graph_launch(graph, stream));
    assert_ok(gpulap_span_end(queue, whole));
    gate_open(held);
    collect(results, 5);
    const int units[] = {1, 5, 3, 2};
    for (uint64_t i = 0; i < COUNT_OF(units); i++)
        assert_units(*tagged(i, 5), units[i]);
    assert_units(*tagged(99, 5), 1 + 5 + 2);
}

TEST(captured_spans_and_node_spans_share_their_marks)
{
    source = capture_spans(2);
    time_nodes_and_replay(4);
    assert_int_equal(count_nodes(), 2 + 3);
    assert_units(results[2], 1);
    assert_units(results[3], 2);
}

TEST(an_executable_from_before_is_untimed_and_cannot_be_tied)
{
    capture_kernels(2);
    CUgraphExec untimed = gpu_instantiate(source);
    time_nodes_and_replay(2);
    gpulap_graph *wrong;
    assert_fails(gpulap_graph_create(queue, source, untimed, &wrong), GPULAP_INVALID_HANDLE,
                 GRAPH_MISMATCH);
    CU(cuGraphLaunch(untimed, stream));
    CU(cuStreamSynchronize(stream));
    assert_nothing_ready();
    CU(cuGraphExecDestroy(untimed));
}

TEST(child_and_memory_nodes_are_timed_as_wholes)
{
    capture_kernels(2);
    CUgraph child = source;
    CU(cuGraphCreate(&source, 0));
    CUDA_MEM_ALLOC_NODE_PARAMS memory = {
        .poolProps = {.allocType = CU_MEM_ALLOCATION_TYPE_PINNED,
                      .location.type = CU_MEM_LOCATION_TYPE_DEVICE},
        .bytesize = 4096,
    };
    CUgraphNode nodes[3];
    CU(cuGraphAddMemAllocNode(&nodes[0], source, NULL, 0, &memory));
    CU(cuGraphAddChildGraphNode(&nodes[1], source, &nodes[0], 1, child));
    CU(cuGraphAddMemFreeNode(&nodes[2], source, &nodes[1], 1, memory.dptr));
    CU(cuGraphDestroy(child));
    assert_ok(gpulap_graph_time_nodes(queue, source, 0));
    tie();
    assert_ok(gpulap_graph_launch(graph, stream)); /* The first maps memory, and may wait. */
    collect(results, 3);
    replay_and_collect(3);
    assert_string_equal(results[0].name, "allocation");
    assert_string_equal(results[1].name, "child graph");
    assert_string_equal(results[2].name, "free");
    assert_units(results[1], 3);
}

TEST(graphs_that_cannot_be_timed_are_refused_untouched)
{
    capture_kernels(257);
    assert_fails(gpulap_graph_time_nodes(queue, source, CUDA_GRAPH_INSTANTIATE_FLAG_DEVICE_LAUNCH),
                 GPULAP_UNSUPPORTED, DEVICE_LAUNCHED);
    assert_status(gpulap_graph_time_nodes(queue, source, 0), GPULAP_LIMIT);
    assert_int_equal(count_nodes(), 257);
    CU(cuGraphDestroy(source));
    CU(cuGraphCreate(&source, 0));
    assert_status(gpulap_graph_time_nodes(queue, source, 0), GPULAP_INVALID_ARGUMENT);
}

TEST(a_conditional_node_is_timed_whole_and_its_body_refused)
{
#if CUDA_VERSION >= 13000
    capture_kernels(1);
    CUgraph work = source;
    CU(cuGraphCreate(&source, 0));
    CUgraphNodeParams params = {.type = CU_GRAPH_NODE_TYPE_CONDITIONAL};
    params.conditional.size = 1;
    params.conditional.ctx = primary;
    CU(cuGraphConditionalHandleCreate(&params.conditional.handle, source, primary, 1,
                                      CU_GRAPH_COND_ASSIGN_DEFAULT));
    CUgraphNode node;
    CU(cuGraphAddNode(&node, source, NULL, NULL, 0, &params));
    CUgraph body = params.conditional.phGraph_out[0];
    CU(cuGraphAddChildGraphNode(&node, body, NULL, 0, work));
    CU(cuGraphDestroy(work));

    assert_fails(gpulap_graph_time_nodes(queue, body, 0), GPULAP_UNSUPPORTED, CONDITIONAL_BODY);
    assert_ok(gpulap_graph_time_nodes(queue, source, 0));
    tie();
    assert_ok(gpulap_graph_launch(graph, stream));
    gpulap_result result = collect_one();
    assert_ok(result.status);
    assert_string_equal(result.name, "conditional");
#else
    skip();
#endif
}

TEST(a_device_updatable_kernel_is_not_taken_for_a_conditional_body)
{
#if CUDA_VERSION >= 13000
    NOT_INSTRUMENTED();
    capture_kernels(1);
    CUgraphNode node;
    CU(cuGraphGetNodes(source, &node, &(size_t){1}));
    CUkernelNodeAttrValue updatable = {.deviceUpdatableKernelNode.deviceUpdatable = 1};
    CU(cuGraphKernelNodeSetAttribute(node, CU_LAUNCH_ATTRIBUTE_DEVICE_UPDATABLE_KERNEL_NODE,
                                     &updatable));
    assert_ok(gpulap_graph_time_nodes(queue, source, 0));
    tie();
    assert_ok(gpulap_graph_launch(graph, stream));
    assert_ok(collect_one().status);
#else
    skip();
#endif
}

TEST(a_programmatic_edge_stays_intact)
{
#if CUDA_VERSION >= 13000
    if (gpu_driver_version() < 12030)
        skip();
    capture_kernels(1);
    CUgraphNode first, second;
    CUDA_KERNEL_NODE_PARAMS kernel;
    size_t count = 1;
    CU(cuGraphGetNodes(source, &first, &count));
    CU(cuGraphKernelNodeGetParams(first, &kernel));
    CU(cuGraphAddKernelNode(&second, source, NULL, 0, &kernel));
    CUgraphEdgeData edge = {.from_port = CU_GRAPH_KERNEL_NODE_PORT_PROGRAMMATIC,
                            .type = CU_GRAPH_DEPENDENCY_TYPE_PROGRAMMATIC};
    CU(cuGraphAddDependencies(source, &first, &second, &edge, 1));
    time_nodes_and_replay(2);
    assert_units(results[0], 1);

    CUgraphNode dependencies[4];
    CUgraphEdgeData edges[4];
    count = COUNT_OF(dependencies);
    CU(cuGraphNodeGetDependencies(second, dependencies, edges, &count));
    assert_true(count == 1 && dependencies[0] == first);
    assert_int_equal(edges[0].type, CU_GRAPH_DEPENDENCY_TYPE_PROGRAMMATIC);
#else
    skip();
#endif
}

int main(int argc, char **argv)
{
    const struct CMUnitTest cases[] = {
        OWN_CASE(nodes_are_labelled_by_kernel_or_kind_and_tagged_by_position),
        OWN_CASE(parallel_branches_stay_parallel),
        OWN_CASE(captured_spans_and_node_spans_share_their_marks),
        OWN_CASE(an_executable_from_before_is_untimed_and_cannot_be_tied),
        OWN_CASE(child_and_memory_nodes_are_timed_as_wholes),
        OWN_CASE(graphs_that_cannot_be_timed_are_refused_untouched),
        OWN_CASE(a_conditional_node_is_timed_whole_and_its_body_refused),
        OWN_CASE(a_device_updatable_kernel_is_not_taken_for_a_conditional_body),
        OWN_CASE(a_programmatic_edge_stays_intact),
    };
    return RUN_CASES(cases);
}
