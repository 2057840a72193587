/* A captured graph, its executable and its gpulap_graph, which the fixture destroys. */
#pragma once

#include "support/test.h"

static CUgraph source;
static CUgraphExec executable;
static gpulap_graph *graph;
static gpulap_result results[256];

/* Kernels are multiples of this long, so that no other span's time can pass for a span's own. */
#define UNIT (200 * MICROSECOND)
#define assert_units(result, units)                                                                \
    do {                                                                                           \
        assert_ok((result).status);                                                                \
        assert_between((result).duration_ns, (units)*UNIT - UNIT / 2, (units)*UNIT + UNIT / 2);    \
    } while (0)

static int set_up(void **state)
{
    test_set_up(state);
    open_queue((gpulap_queue_options){.capacity = 256});
    objects_left_to_context = 1;
    return 0;
}

static void destroy_graphs(void)
{
    gpulap_graph_destroy(graph);
    if (executable)
        cuGraphExecDestroy(executable);
    if (source)
        cuGraphDestroy(source);
    graph = NULL;
    executable = NULL;
    source = NULL;
}

static int tear_down(void **state)
{
    destroy_graphs();
    return test_tear_down(state);
}

static inline void tie(void)
{
    executable = gpu_instantiate(source);
    assert_ok(gpulap_graph_create(queue, source, executable, &graph));
}

/* Behind a gate, so that the whole graph is submitted before any of it runs. */
static inline void replay_and_collect(size_t count)
{
    gate held = gate_close(stream);
    assert_ok(gpulap_graph_launch(graph, stream));
    gate_open(held);
    collect(results, count);
    CU(cuStreamSynchronize(stream));
    assert_nothing_ready();
}

static inline size_t count_nodes(void)
{
    size_t count;
    CU(cuGraphGetNodes(source, NULL, &count));
    return count;
}

static inline const gpulap_result *tagged(uint64_t tag, size_t count)
{
    size_t i = 0;
    while (results[i].tag != tag)
        assert_true(++i < count);
    return &results[i];
}

/* Spans tagged 1 to `count`, each around a kernel of so many units. */
static inline CUgraph capture_spans(int count)
{
    gpu_begin_capture(stream);
    for (int i = 1; i <= count; i++)
        span_of_spin(stream, (uint64_t)i, i * UNIT);
    return gpu_end_capture(stream);
}
