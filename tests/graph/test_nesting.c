/* Marks in child graphs and in the bodies of conditional nodes. */
#include "graph/fixture.h"

enum {
    INNER_SPANS = 50
};

#define INNER_LENGTH (5 * MICROSECOND)

static void inner_spans(void)
{
    for (int i = 0; i < INNER_SPANS; i++)
        span_of_spin(stream, 1000, INNER_LENGTH);
}

/* Gives the time on the stream of the whole replay, marks and all. */
static int64_t time_replay(size_t count)
{
    if (!executable)
        executable = gpu_instantiate(source);
    gpulap_timer *timer;
    int64_t ns;
    assert_ok(gpulap_timer_create(gl, &timer));
    assert_ok(gpulap_timer_start(timer, stream));
    CU(cuGraphLaunch(executable, stream));
    assert_ok(gpulap_timer_stop(timer));
    assert_ok(gpulap_timer_wait(timer, PATIENCE, &ns));
    gpulap_timer_destroy(timer);
    collect(results, count);
    return ns;
}

/* The node holds the time of all the spans before it. Gives its own. */
static int64_t outer_time(size_t inner_count, size_t outer)
{
    int64_t sum_ns = 0;
    for (size_t i = outer - inner_count; i < outer; i++)
        sum_ns += results[i].duration_ns;
    assert_int_equal(results[outer].flags, 0);
    assert_at_least(results[outer].duration_ns, sum_ns - (int64_t)inner_count * 100);
    return results[outer].duration_ns;
}

/* Less than any mark costs. */
#define SOME_COST 700

TEST(a_child_graph_delivers_for_each_of_its_copies)
{
    NOT_INSTRUMENTED();
    gpu_begin_capture(stream);
    inner_spans();
    CUgraph child = gpu_end_capture(stream);
    CU(cuGraphCreate(&source, 0));
    CUgraphNode first, second;
    CU(cuGraphAddChildGraphNode(&first, source, NULL, 0, child));
    CU(cuGraphAddChildGraphNode(&second, source, &first, 1, child));
    CU(cuGraphDestroy(child));
    assert_ok(gpulap_graph_time_nodes(queue, source, 0));
    for (uint64_t replay = 1; replay <= 2; replay++) {
        int64_t taken_off_ns = time_replay(2 * INNER_SPANS + 2);
        for (size_t copy = 0; copy < 2; copy++) {
            size_t outer = copy * (INNER_SPANS + 1) + INNER_SPANS;
            assert_string_equal(results[outer].name, "child graph");
            assert_int_equal(results[outer].replay, replay);
            assert_int_equal(results[outer - 1].replay, 2 * replay - 1 + copy);
            taken_off_ns -= outer_time(INNER_SPANS, outer);
        }
        assert_at_least(taken_off_ns, (int64_t)2 * INNER_SPANS * SOME_COST);
    }
}

#if CUDA_VERSION >= 13000
/* repeat(condition, counter, turns) keeps a loop going until it has made so many turns. */
static const char repeat_kernel[] =
    ".version 8.0\n"
    ".target sm_50\n"
    ".address_size 64\n"
    ".extern .func cudaGraphSetConditional(.param .b64 handle, .param .b32 value);\n"
    ".entry repeat(.param .u64 p_handle, .param .u64 p_counter, .param .u64 p_turns)\n"
    "{\n"
    "    .reg .u64 handle, counter, turns, done;\n"
    "    .reg .u32 more;\n"
    "    .reg .pred yes;\n"
    "    .param .b64 a_handle;\n"
    "    .param .b32 a_value;\n"
    "    ld.param.u64 handle, [p_handle];\n"
    "    ld.param.u64 counter, [p_counter];\n"
    "    ld.param.u64 turns, [p_turns];\n"
    "    ld.volatile.global.u64 done, [counter];\n"
    "    add.u64 done, done, 1;\n"
    "    st.volatile.global.u64 [counter], done;\n"
    "    setp.lt.u64 yes, done, turns;\n"
    "    selp.u32 more, 1, 0, yes;\n"
    "    st.param.b64 [a_handle], handle;\n"
    "    st.param.b32 [a_value], more;\n"
    "    call.uni cudaGraphSetConditional, (a_handle, a_value);\n"
    "    ret;\n"
    "}\n";

static CUgraph add_conditional(CUgraphConditionalNodeType type, CUgraphConditionalHandle *handle)
{
    CU(cuGraphCreate(&source, 0));
    CU(cuGraphConditionalHandleCreate(handle, source, primary, 1, CU_GRAPH_COND_ASSIGN_DEFAULT));
    CUgraphNodeParams params = {.type = CU_GRAPH_NODE_TYPE_CONDITIONAL};
    params.conditional = (CUDA_CONDITIONAL_NODE_PARAMS){*handle, type, 1, NULL, primary};
    CU(cuGraphAddNode(&(CUgraphNode){0}, source, NULL, NULL, 0, &params));
    return params.conditional.phGraph_out[0];
}

static void capture_into(CUgraph body)
{
    CU(cuStreamBeginCaptureToGraph(stream, body, NULL, NULL, 0, CU_STREAM_CAPTURE_MODE_GLOBAL));
}
#endif

TEST(a_loop_body_delivers_for_each_turn)
{
#if CUDA_VERSION >= 13000
    NOT_INSTRUMENTED();
    enum {
        TURNS = 5
    };
    CUfunction repeat = gpu_load_kernel(repeat_kernel, "repeat");
    CUgraphConditionalHandle handle;
    struct kernel_clocks *counter = memset(clocks(0), 0, sizeof *counter);
    capture_into(add_conditional(CU_GRAPH_COND_TYPE_WHILE, &handle));
    gpulap_span span = begin_span(stream, 1000);
    CU(cuLaunchKernel(repeat, 1, 1, 1, 1, 1, 1, 0, stream,
                      (void *[]){&handle, &counter, &(uint64_t){TURNS}}, NULL));
    assert_ok(gpulap_span_end(queue, span));
    inner_spans();
    gpu_end_capture(stream);
    assert_ok(gpulap_graph_time_nodes(queue, source, 0));
    const size_t count = (size_t)TURNS * (INNER_SPANS + 1);
    int64_t whole_ns = time_replay(count + 1);
    for (size_t i = 0; i < count; i++)
        assert_int_equal(results[i].replay, i / (INNER_SPANS + 1) + 1);
    assert_string_equal(results[count].name, "conditional");
    assert_at_least(whole_ns - outer_time(count, count), (int64_t)count * SOME_COST);
    objects_left_to_context++;
#else
    skip();
#endif
}

TEST(a_bodys_nodes_can_be_timed)
{
#if CUDA_VERSION >= 13000
    NOT_INSTRUMENTED();
    CUgraph body = add_conditional(CU_GRAPH_COND_TYPE_IF, &(CUgraphConditionalHandle){0});
    capture_into(body);
    gpu_spin(stream, UNIT);
    gpu_spin(stream, 2 * UNIT);
    gpu_end_capture(stream);
    assert_ok(gpulap_graph_time_nodes(queue, body, 0));
    replay_and_collect(2);
    assert_units(results[0], 1);
    assert_units(results[1], 2);
#else
    skip();
#endif
}

int main(int argc, char **argv)
{
    const struct CMUnitTest cases[] = {
        OWN_CASE(a_child_graph_delivers_for_each_of_its_copies),
        OWN_CASE(a_loop_body_delivers_for_each_turn),
        OWN_CASE(a_bodys_nodes_can_be_timed),
    };
    return RUN_CASES(cases);
}
