/* A captured graph, its executable and its gpulap_graph, which the fixture destroys. */
#pragma once

#include "support/test.h"

static CUgraph source;
static CUgraphExec executable;
static gpulap_graph *graph;
static gpulap_result results[1024];

/* Kernels are multiples of this long, so that no other span's time can pass for a span's own. */
#define UNIT (200 * MICROSECOND)
/* Under compute-sanitizer a mark takes some 70 us, as if the GPU were busy, and readings keep that.
 */
#define MOST_EXCESS (IS_INSTRUMENTED ? PATIENCE : UNIT / 2)
#define assert_units(result, units)                                                                \
    do {                                                                                           \
        assert_ok((result).status);                                                                \
        assert_between((result).duration_ns, (units)*UNIT - UNIT / 2, (units)*UNIT + MOST_EXCESS); \
    } while (0)

static int set_up(void **state)
{
    test_set_up(state);
    objects_left_to_context = RING_OBJECTS;
    open_queue((gpulap_queue_options){.capacity = 256});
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

static inline void reopen_queue(gpulap_queue_options options)
{
    gpulap_queue_destroy(queue);
    open_queue(options);
}

static inline void tie(void)
{
    executable = gpu_instantiate(source);
    assert_ok(gpulap_graph_create(queue, source, executable, &graph));
}

/* With a plain launch. */
static inline void replay_and_collect(size_t count)
{
    if (!executable)
        executable = gpu_instantiate(source);
    CU(cuGraphLaunch(executable, stream));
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

static inline void assert_replay(const gpulap_result *first, int spans, uint64_t replay)
{
    for (int i = 0; i < spans; i++) {
        assert_int_equal(first[i].replay, replay);
        assert_int_equal(first[i].tag, i + 1);
        assert_units(first[i], i + 1);
    }
}

static inline void assert_parent(const gpulap_result *result, const char *name)
{
    assert_string_equal(result->parent_name ? result->parent_name : "none", name);
}

static inline gpulap_span begin_named(CUstream on, const char *name, uint64_t tag)
{
    gpulap_span span;
    MUST(gpulap_span_begin(queue, on, label_for(name), tag, &span));
    return span;
}

/* Kernels that note their own clock readings, in memory that the host sees. */
static inline struct kernel_clocks *clocks(size_t index)
{
    static struct kernel_clocks *all;
    objects_left_to_context += !all;
    if (!all)
        all = (struct kernel_clocks *)gpu_mapped_words(2 * COUNT_OF(results));
    return &all[index];
}

static inline void clocked_spin(CUstream on, int64_t ns, size_t index)
{
    gpu_clocked_spin(on, ns, (uintptr_t)clocks(index));
}

static inline int64_t own_time_ns(size_t first, size_t last)
{
    return clocks(last)->last_ns - clocks(first)->first_ns;
}
