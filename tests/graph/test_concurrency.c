/* Many graphs, branches and executables at once, judged by the kernels' own clock readings. */
#include "graph/fixture.h"

enum {
    STREAMS = 16,
    KERNELS = 8
};

/* Far below another kernel's time, and above the GPU's rare jitter. */
#define TOLERANCE (30 * MICROSECOND)

static CUstream streams[STREAMS];

static void make_streams(void)
{
    clocks(0);
    for (size_t i = 0; i < STREAMS; i++)
        streams[i] = gpu_new_stream();
}

static void destroy_streams(void)
{
    for (size_t i = 0; i < STREAMS; i++)
        CU(cuStreamDestroy(streams[i]));
}

static void clocked_spans(size_t lane)
{
    for (size_t i = lane * KERNELS; i < (lane + 1) * KERNELS; i++) {
        gpulap_span span = begin_span(streams[lane], i);
        clocked_spin(streams[lane], 5 * UNIT + (int64_t)(i % 3) * UNIT, i);
        assert_ok(gpulap_span_end(queue, span));
    }
}

static void assert_own_times(size_t count)
{
    CU(cuCtxSynchronize());
    collect(results, count);
    for (size_t i = 0; i < count; i++) {
        assert_true(results[i].status == GPULAP_OK && results[i].flags == 0);
        assert_between(results[i].duration_ns - own_time_ns(results[i].tag, results[i].tag),
                       -MICROSECOND, TOLERANCE);
    }
}

/* Each lane began before any other had ended. */
static void assert_lanes_overlapped(void)
{
    for (size_t i = 0; i < (size_t)STREAMS * STREAMS; i++)
        assert_at_least(own_time_ns(i / STREAMS * KERNELS, i % STREAMS * KERNELS + KERNELS - 1), 0);
}

static void run_a_graph_on_each_stream(void)
{
    CUgraphExec executables[STREAMS];
    make_streams();
    for (size_t i = 0; i < STREAMS; i++) {
        gpu_begin_capture(streams[i]);
        clocked_spans(i);
        source = gpu_end_capture(streams[i]);
        executables[i] = gpu_instantiate(source);
        destroy_graphs();
    }
    for (int replay = 0; replay < 2; replay++) {
        for (size_t i = 0; i < STREAMS; i++)
            CU(cuGraphLaunch(executables[i], streams[i]));
        assert_own_times((size_t)STREAMS * KERNELS);
    }
    if (!gpu_is_simulated()) /* Whose launches are too slow on a loaded machine. */
        assert_lanes_overlapped();
    for (size_t i = 0; i < STREAMS; i++)
        CU(cuGraphExecDestroy(executables[i]));
    destroy_streams();
}

TEST(sixteen_graphs_run_side_by_side_and_are_right_from_the_first_replay)
{
    NOT_INSTRUMENTED();
    run_a_graph_on_each_stream();
}

TEST(they_do_so_on_one_channel_too)
{
    NOT_INSTRUMENTED();
    IN_OWN_PROCESS("CUDA_DEVICE_MAX_CONNECTIONS=1");
    run_a_graph_on_each_stream();
}

/* Only the first `timed` have spans. */
static void run_branches(size_t timed)
{
    make_streams();
    gpu_begin_capture(stream);
    gpu_spin(stream, 0);
    for (size_t i = 0; i < STREAMS; i++)
        gpu_follow(streams[i], stream);
    for (size_t i = 0; i < STREAMS; i++) {
        if (i < timed)
            clocked_spans(i);
        for (size_t k = 0; i >= timed && k < KERNELS; k++)
            clocked_spin(streams[i], 9 * UNIT, i * KERNELS + k);
    }
    for (size_t i = 0; i < STREAMS; i++)
        gpu_follow(stream, streams[i]);
    source = gpu_end_capture(stream);
    executable = gpu_instantiate(source);
    CU(cuGraphLaunch(executable, stream));
    assert_own_times(timed * KERNELS);
    assert_lanes_overlapped();
    destroy_streams();
}

TEST(sixteen_branches_stay_parallel_and_keep_their_own_times)
{
    NOT_INSTRUMENTED();
    run_branches(STREAMS);
}

TEST(a_branch_is_right_beside_untimed_ones_on_one_channel)
{
    NOT_INSTRUMENTED();
    IN_OWN_PROCESS("CUDA_DEVICE_MAX_CONNECTIONS=1");
    run_branches(1);
}

static void set_length(CUgraphExec twin, CUgraphNode node, int64_t ns)
{
    CUDA_KERNEL_NODE_PARAMS kernel = {0};
    CU(cuGraphKernelNodeGetParams(node, &kernel));
    kernel.kernelParams = (void *[]){&ns, &(CUdeviceptr){0}};
    CU(cuGraphExecKernelNodeSetParams(twin, node, &kernel));
}

/* Those that start later end sooner, so pairing in the order of starts would mix them all. */
TEST(executables_of_one_graph_that_run_at_once_never_mix)
{
    NOT_INSTRUMENTED();
    enum {
        TWINS = 4
    };
    make_streams();
    gpu_begin_capture(stream);
    gpu_spin(stream, 0);
    span_of_spin(stream, 9, 1);
    source = gpu_end_capture(stream);
    assert_ok(gpulap_graph_time_nodes(queue, source, 0));
    CUgraphNode nodes[3];
    CU(cuGraphGetNodes(source, nodes, &(size_t){COUNT_OF(nodes)}));
    CUgraphExec twins[TWINS];
    for (int i = 0; i < TWINS; i++) {
        twins[i] = gpu_instantiate(source);
        set_length(twins[i], nodes[0], (i * 3 % TWINS) * UNIT);
        set_length(twins[i], nodes[2], (20 - 4 * (i * 3 % TWINS)) * UNIT);
    }
    for (int round = 0; round < 3; round++) {
        gate held = gate_close(stream);
        for (int i = 0; i < TWINS; i++) {
            gpu_follow(streams[i], stream);
            CU(cuGraphLaunch(twins[i], streams[i]));
        }
        gate_open(held);
        collect(results, (size_t)3 * TWINS);
        unsigned lengths = 0;
        for (const gpulap_result *r = results; r < &results[(size_t)3 * TWINS]; r++)
            lengths |= r->tag == 9 ? 1U << (r->duration_ns + UNIT / 2) / UNIT : 0;
        assert_int_equal(lengths, 1U << 20 | 1U << 16 | 1U << 12 | 1U << 8);
    }
    for (int i = 0; i < TWINS; i++)
        CU(cuGraphExecDestroy(twins[i]));
    destroy_streams();
}

static void *capture_and_replay(void *own_stream)
{
    CU(cuCtxSetCurrent(primary));
    for (int i = 0; i < 50; i++) {
        CU(cuStreamBeginCapture(own_stream, CU_STREAM_CAPTURE_MODE_THREAD_LOCAL));
        span_of_spin(own_stream, 0, 1);
        CUgraph own = gpu_end_capture(own_stream);
        CUgraphExec own_executable = gpu_instantiate(own);
        gpulap_graph *own_graph;
        MUST(gpulap_graph_create(queue, own, own_executable, &own_graph));
        MUST(gpulap_graph_launch(own_graph, own_stream));
        CU(cuGraphLaunch(own_executable, own_stream));
        gpulap_graph_destroy(own_graph);
        CU(cuGraphExecDestroy(own_executable));
        CU(cuGraphDestroy(own));
    }
    return NULL;
}

TEST(threads_capture_and_launch_while_another_polls)
{
    pthread_t threads[4];
    make_streams();
    for (size_t i = 0; i < COUNT_OF(threads); i++)
        threads[i] = start_thread(capture_and_replay, streams[i]);
    collect(results, 100 * COUNT_OF(threads));
    size_t told = 0;
    for (size_t i = 0; i < 100 * COUNT_OF(threads); i++) {
        assert_int_equal(results[i].replay, results[i].stream_id ? 1 : 2);
        told += results[i].stream_id != 0;
    }
    assert_int_equal(told, 50 * COUNT_OF(threads));
    for (size_t i = 0; i < COUNT_OF(threads); i++)
        join_thread(threads[i]);
    destroy_streams();
}

int main(int argc, char **argv)
{
    const struct CMUnitTest cases[] = {
        OWN_CASE(sixteen_graphs_run_side_by_side_and_are_right_from_the_first_replay),
        OWN_CASE(they_do_so_on_one_channel_too),
        OWN_CASE(sixteen_branches_stay_parallel_and_keep_their_own_times),
        OWN_CASE(a_branch_is_right_beside_untimed_ones_on_one_channel),
        OWN_CASE(executables_of_one_graph_that_run_at_once_never_mix),
        OWN_CASE(threads_capture_and_launch_while_another_polls),
    };
    return RUN_CASES(cases);
}
