/* Measures what a stamp costs. One graph runs the same short kernels twice: first between two
 * stamps, and then with a stamp after each. The difference is the cost of the extra stamps. */
#include "graph/calibration.h"

#include "core/event.h"
#include "core/stream.h"

enum {
    KERNELS = 32,
    RUNS = 7
};

/* A round is one short kernel and one stamp. On an idle H100 or H200 each takes about 2 us, and
 * they differ by 0.2 us. Behind other streams' kernels they take from 5 us to milliseconds. The
 * limits leave room for a slower card, and for a clock that ticks every microsecond. */
#define LONGEST_QUIET_ROUND (20 * MICROSECOND)
#define WIDEST_QUIET_RANGE 2500
/* That of an H100 or H200, within 0.3 us. */
#define USUAL_COST MICROSECOND

struct builder {
    struct visit *visit;
    CUgraph graph;
    CUgraphNode last;
};

static gpulap_status append(struct builder *builder, const CUDA_KERNEL_NODE_PARAMS_v2 *kernel)
{
    CUgraphNode before = builder->last;
    return CALL(builder->visit, GraphAddKernelNode, &builder->last, builder->graph,
                before ? &before : NULL, before != NULL, kernel);
}

static gpulap_status build(struct builder *builder, const struct ring *ring,
                           CUgraphExec *executable)
{
    struct stamp_kernel stamp; /* A typical stamp, with one link and one span. */
    gpulap__ring_make_stamp(ring, &(struct note){.link_count = 1, .span_count = 1}, &stamp);
    CUDA_KERNEL_NODE_PARAMS_v2 work = one_block_of(ring->short_kernel, 1, NULL);
    /* The first round is left out, since a graph's first kernels start late. */
    for (int i = 0; i <= 2 * KERNELS; i++) {
        TRY(append(builder, &work));
        if (i == 0 || i >= KERNELS)
            TRY(append(builder, &stamp.node));
    }
    return CALL(builder->visit, GraphInstantiateWithFlags, executable, builder->graph, 0);
}

/* The graphs of the ring's earlier queues may write to it too. */
static bool next_own_stamp(struct ring *ring, struct stamp *stamp)
{
    while (gpulap__cursor_next(&ring->cursor, stamp))
        if (stamp->note.key == 0)
            return true;
    return false;
}

static bool was_quiet(const struct stamp *stamps)
{
    int64_t shortest_ns = INT64_MAX, longest_ns = 0;
    for (int i = 1; i <= KERNELS; i++) {
        int64_t round_ns = stamps[i + 1].entered_ns - stamps[i].entered_ns;
        shortest_ns = min_ns(shortest_ns, round_ns);
        longest_ns = max_ns(longest_ns, round_ns);
    }
    return longest_ns <= LONGEST_QUIET_ROUND && longest_ns - shortest_ns <= WIDEST_QUIET_RANGE;
}

/* Gives 0 for a run that other work disturbed. */
static gpulap_status read_cost(struct ring *ring, int64_t *cost_ns)
{
    struct stamp stamps[KERNELS + 2];
    for (size_t i = 0; i < COUNT_OF(stamps); i++)
        if (!next_own_stamp(ring, &stamps[i]))
            return fail_saying(GPULAP_UNSUPPORTED, "This device's stamps do not reach the host, "
                                                   "so graphs cannot be timed on it.");
    int64_t plain_ns = stamps[1].entered_ns - stamps[0].entered_ns - stamps[0].inside_ns;
    int64_t marked_ns = stamps[KERNELS + 1].entered_ns - stamps[1].entered_ns;
    for (int i = 1; i <= KERNELS; i++)
        marked_ns -= stamps[i].inside_ns;
    *cost_ns = was_quiet(stamps) ? max_ns((marked_ns - plain_ns) / (KERNELS - 1), 0) : 0;
    return GPULAP_OK;
}

static gpulap_status run(struct ring *ring, struct visit *visit, CUgraphExec executable,
                         CUevent done)
{
    CUstream stream;
    TRY(gpulap__stream_of_our_own(visit, &stream));
    for (int i = 0; i < RUNS; i++)
        TRY(CALL(visit, GraphLaunch, executable, stream));
    TRY(gpulap__event_record(visit, done, stream));
    TRY(gpulap__event_wait(visit, done, GPULAP_WAIT_DEFAULT, GPULAP_FOREVER, NULL));
    int64_t costs[RUNS];
    for (int i = 0; i < RUNS; i++)
        TRY(read_cost(ring, &costs[i]));
    qsort(costs, RUNS, sizeof *costs, compare_ns);
    /* One run may be disturbed by chance. If more are, the GPU is busy and slows the rest too. */
    if (costs[1] > 0)
        ring->cost_ns = costs[RUNS / 2];
    else if (ring->cost_ns == 0)
        ring->cost_ns = USUAL_COST;
    return GPULAP_OK;
}

gpulap_status gpulap__ring_calibrate(struct ring *ring, struct visit *visit, CUevent done)
{
    struct builder builder = {.visit = visit};
    CUgraphExec executable = NULL;
    TRY(CALL(visit, GraphCreate, &builder.graph, 0));
    gpulap_status status = build(&builder, ring, &executable);
    if (status == GPULAP_OK) {
        status = run(ring, visit, executable, done);
        visit->cu->GraphExecDestroy(executable);
    }
    visit->cu->GraphDestroy(builder.graph);
    return status;
}
