/* Spans in graphs: their cost, their error, and how both scale. */
#include "bench.h"

#include <math.h>

enum {
    KERNELS = 100
};

static gpulap_result results[5000];

struct timed {
    CUgraph source;
    CUgraphExec executable;
    gpulap_graph *graph;
};

/* Kernels of `ns`, each in a span if there is a queue, or between in-line events if any. */
static struct timed capture(int64_t ns, gpulap_queue *queue, const CUevent *events)
{
    PFN_cuEventRecordWithFlags_v11010 record = DRIVER_ENTRY(cuEventRecordWithFlags, 11010);
    gpu_begin_capture(stream);
    for (size_t i = 0; i < KERNELS; i++) {
        gpulap_span span = 0;
        if (queue)
            MUST(gpulap_span_begin(queue, stream, 1, i, &span));
        if (events)
            CU(record(events[2 * i], stream, CU_EVENT_RECORD_EXTERNAL));
        gpu_spin(stream, ns);
        if (events)
            CU(record(events[2 * i + 1], stream, CU_EVENT_RECORD_EXTERNAL));
        if (queue)
            MUST(gpulap_span_end(queue, span));
    }
    struct timed timed = {.source = gpu_end_capture(stream)};
    timed.executable = gpu_instantiate(timed.source);
    if (queue)
        MUST(gpulap_graph_create(queue, timed.source, timed.executable, &timed.graph));
    return timed;
}

static void launch(const struct timed *timed)
{
    if (timed->graph)
        MUST(gpulap_graph_launch(timed->graph, stream));
    else
        CU(cuGraphLaunch(timed->executable, stream));
}

static void destroy(const struct timed *timed)
{
    gpulap_graph_destroy(timed->graph);
    CU(cuGraphExecDestroy(timed->executable));
    CU(cuGraphDestroy(timed->source));
}

void bench_graph_cost(void)
{
    enum {
        BARE,
        IN_LINE,
        OURS,
        WAYS
    };
    CUevent events[2 * KERNELS];
    for (size_t i = 0; i < COUNT_OF(events); i++)
        events[i] = gpu_new_event(0);
    CUevent start = gpu_new_event(0);
    CUevent stop = gpu_new_event(0);
    gpulap_label label;
    gpulap_queue *queue = new_queue((gpulap_queue_options){0}, &label);
    const int64_t ns = 10 * MICROSECOND;
    struct timed ways[] = {capture(ns, NULL, NULL), capture(ns, NULL, events),
                           capture(ns, queue, NULL)};
    static struct series gpu[WAYS], wall[WAYS], host[WAYS];
    for (int round = 0; round < 51 * WAYS; round++) {
        int way = round % WAYS;
        gate held = gate_close(stream);
        CU(cuEventRecord(start, stream));
        launch(&ways[way]);
        CU(cuEventRecord(stop, stream));
        gate_open(held);
        CU(cuStreamSynchronize(stream));
        series_add(&gpu[way], elapsed_ns(start, stop));

        int64_t started = gpulap_now_ns();
        launch(&ways[way]);
        series_add(&host[way], gpulap_now_ns() - started);
        CU(cuStreamSynchronize(stream));
        series_add(&wall[way], gpulap_now_ns() - started);
        take_finished(queue, NULL, way == OURS ? 2 * KERNELS : 0);
    }
#define ADDED(series, way)                                                                         \
    ((series_median(&(series)[way]) - series_median(&(series)[BARE])) / KERNELS)
    figure(ADDED(gpu, OURS), "graph.stream_cost_ns");
    figure(ADDED(gpu, OURS) / ADDED(gpu, IN_LINE), "graph.stream_cost_vs_inline");
    figure(ADDED(wall, OURS) / ADDED(wall, IN_LINE), "graph.wall_cost_vs_inline");
    figure(ADDED(host, OURS), "graph.wall_cost_of_launch_ns");
    figure(ADDED(host, IN_LINE), "graph.wall_cost_of_launch_inline_ns");
    for (int way = 0; way < WAYS; way++)
        destroy(&ways[way]);
    gpulap_queue_destroy(queue);
}

/* Over all spans of all replays, flagged or not. The flagged ones are also shown apart. */
void bench_graph_error(void)
{
    enum {
        REPLAYS = 31
    };
    if (!has_reference())
        return;
    gpulap_label label;
    gpulap_queue *queue = new_queue((gpulap_queue_options){0}, &label);
    double worst = 0, worst_p99 = 0, worst_first = 0;
    for (size_t i = 0; i < SPIN_WORKLOADS; i++) {
        int64_t truth = reference_ns(i, GPULAP_CACHE_WARM);
        struct timed timed = capture(workloads[i].spin_ns, queue, NULL);
        struct series errors = {0}, unflagged = {0}, first = {0};
        for (int replay = 0; replay < REPLAYS; replay++) {
            launch(&timed);
            CU(cuStreamSynchronize(stream));
            take_finished(queue, results, KERNELS);
            series_add(&first, results[0].duration_ns - truth);
            for (size_t j = 0; j < KERNELS; j++) {
                series_add(&errors, llabs(results[j].duration_ns - truth));
                if (results[j].flags == 0)
                    series_add(&unflagged, llabs(results[j].duration_ns - truth));
            }
        }
        worst = fmax(worst, series_median(&errors));
        worst_p99 = fmax(worst_p99, quantile(unflagged.values, unflagged.count, 0.99));
        worst_first = fmax(worst_first, series_median(&first));
        destroy(&timed);
    }
    figure(worst, "graph.error_ns");
    figure(worst_p99, "graph.error_p99_unflagged_ns");
    figure(worst_first, "graph.error_first_span_ns");
    gpulap_queue_destroy(queue);
}

#define LENGTH_STEP (50 * MICROSECOND)

/* One kernel's length changes with each replay, so that another replay's time would show. */
static int64_t length_in_replay(uint64_t replay)
{
    return LENGTH_STEP * (int64_t)(1 + replay % 7);
}

void bench_graph_replays(void)
{
    enum {
        REPLAYS = 10000,
        QUEUED = 64,
        SPANS = 4,
        VARIED = 2
    };
    gpulap_label label;
    gpulap_queue *queue = new_queue((gpulap_queue_options){.capacity = QUEUED * SPANS}, &label);
    gpu_begin_capture(stream);
    for (int i = 0; i < SPANS; i++)
        gpu_spin(stream, 10 * MICROSECOND);
    struct timed timed = {.source = gpu_end_capture(stream)};
    CUgraphNode nodes[SPANS];
    CUDA_KERNEL_NODE_PARAMS params;
    CU(cuGraphGetNodes(timed.source, nodes, &(size_t){SPANS}));
    CU(cuGraphKernelNodeGetParams(nodes[VARIED], &params));
    MUST(gpulap_graph_time_nodes(queue, timed.source, 0));
    timed.executable = gpu_instantiate(timed.source);
    MUST(gpulap_graph_create(queue, timed.source, timed.executable, &timed.graph));
    PFN_cuGraphExecKernelNodeSetParams_v12000 set_params =
        DRIVER_ENTRY(cuGraphExecKernelNodeSetParams, 12000);

    uint64_t launched = 0, seen = 0, right = 0, jittered = 0;
    for (size_t count = 0; seen < (uint64_t)REPLAYS * SPANS; count = 0) {
        for (; launched < REPLAYS && launched < seen / SPANS + QUEUED; launched++) {
            params.kernelParams = (void *[]){&(int64_t){length_in_replay(launched + 1)}, &count};
            CU(set_params(timed.executable, nodes[VARIED], &params));
            launch(&timed);
        }
        if (gpulap_queue_wait(queue, SECOND, results, COUNT_OF(results), &count) != GPULAP_OK)
            break;
        for (const gpulap_result *r = results; r < results + count; r++, seen++) {
            int64_t error = r->status != GPULAP_OK ? INT64_MAX
                            : r->tag == VARIED
                                ? llabs(r->duration_ns - length_in_replay(r->replay) - 850)
                                : 0;
            right +=
                r->replay == seen / SPANS + 1 && r->tag == seen % SPANS && error < LENGTH_STEP / 2;
            jittered += error > 5 * MICROSECOND;
        }
    }
    figure((double)jittered, "graph.replays_off_by_5us");
    figure((double)((uint64_t)REPLAYS * SPANS - right), "graph.replays_lost");
    destroy(&timed);
    gpulap_queue_destroy(queue);
}

/* Forks into so many branches and joins them again, every 20 nodes. */
static CUgraph capture_branching(size_t nodes, const CUstream *sides, size_t side_count)
{
    gpu_begin_capture(stream);
    for (size_t i = 0; i < nodes; i++) {
        for (size_t side = 0; i % 20 == 0 && side < side_count; side++)
            gpu_follow(sides[side], stream);
        size_t branch = i % (side_count + 1);
        gpu_spin(branch == side_count ? stream : sides[branch], 5 * MICROSECOND);
        for (size_t side = 0; (i % 20 == 19 || i == nodes - 1) && side < side_count; side++)
            gpu_follow(stream, sides[side]);
    }
    return gpu_end_capture(stream);
}

static void run_scale_case(gpulap_queue *queue, size_t nodes, const CUstream *sides, size_t count)
{
    struct timed timed = {.source = capture_branching(nodes, sides, count)};
    int64_t started = gpulap_now_ns();
    MUST(gpulap_graph_time_nodes(queue, timed.source, 0));
    int64_t marked = gpulap_now_ns();
    timed.executable = gpu_instantiate(timed.source);
    int64_t instantiated = gpulap_now_ns();
    MUST(gpulap_graph_create(queue, timed.source, timed.executable, &timed.graph));
    int64_t set_up_ns = gpulap_now_ns() - instantiated + marked - started;

    struct series ours = {0}, drivers = {0};
    for (int round = 0; round < 9; round++) {
        int64_t before = gpulap_now_ns();
        MUST(gpulap_graph_before_launch(timed.graph, stream));
        int64_t launching = gpulap_now_ns();
        CU(cuGraphLaunch(timed.executable, stream));
        int64_t launched = gpulap_now_ns();
        MUST(gpulap_graph_after_launch(timed.graph));
        int64_t after = gpulap_now_ns();
        CU(cuStreamSynchronize(stream));
        int64_t finished = gpulap_now_ns();
        take_finished(queue, results, nodes);
        series_add(&ours, gpulap_now_ns() - finished + after - launched + launching - before);
        series_add(&drivers, launched - launching);
    }
    const char *shape = count ? "branching" : "straight";
    double n = (double)nodes;
    figure((double)set_up_ns / n, "graph.scale_%s_%zu_set_up_ns", shape, nodes);
    figure((double)(instantiated - marked) / n, "graph.scale_%s_%zu_instantiate_ns", shape, nodes);
    figure(series_median(&ours) / n, "graph.scale_%s_%zu_replay_ns", shape, nodes);
    figure(series_median(&drivers) / n, "graph.scale_%s_%zu_launch_ns", shape, nodes);
    destroy(&timed);
}

void bench_graph_scale(void)
{
    gpulap_label label;
    gpulap_queue *queue = new_queue((gpulap_queue_options){.capacity = COUNT_OF(results)}, &label);
    const CUstream sides[] = {gpu_new_stream(), gpu_new_stream(), gpu_new_stream()};
    const size_t sizes[] = {10, 100, 1000, 5000};
    for (size_t i = 0; i < 2 * COUNT_OF(sizes); i++)
        run_scale_case(queue, sizes[i % COUNT_OF(sizes)], sides,
                       i < COUNT_OF(sizes) ? 0 : COUNT_OF(sides));
    gpulap_queue_destroy(queue);
}
