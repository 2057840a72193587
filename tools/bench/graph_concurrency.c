/* Marked graphs side by side, and branches within one: their cost, and their error against the
 * kernels' own clock readings. */
#include "bench.h"

#include <math.h>

enum {
    LANES = 16,
    KERNELS = 20,
    SPANS = LANES * KERNELS,
    ROUNDS = 21
};

enum way {
    UNMARKED,
    MARKED,
    TOLD, /* Launched with gpulap_graph_launch. */
    WAYS
};

static CUstream lanes[LANES];
static CUdeviceptr device_clocks;
static gpulap_queue *queue;

/* Each reading less its kernel's own time. */
static struct errors {
    int64_t values[2 * ROUNDS * SPANS];
    size_t count;
} errors;

static void set_up(void)
{
    gpulap_label label;
    queue = new_queue((gpulap_queue_options){0}, &label);
    errors.count = 0;
    for (size_t i = 0; i < LANES && !lanes[i]; i++)
        lanes[i] = gpu_new_stream();
    if (!device_clocks)
        CU(cuMemAlloc(&device_clocks, SPANS * sizeof(struct kernel_clocks)));
}

static void enqueue_lane(size_t lane, int64_t ns, bool is_marked)
{
    for (size_t i = lane * KERNELS; i < (lane + 1) * KERNELS; i++) {
        gpulap_span span = 0;
        if (is_marked)
            MUST(gpulap_span_begin(queue, lanes[lane], 1, i, &span));
        gpu_clocked_spin(lanes[lane], ns, device_clocks + i * sizeof(struct kernel_clocks));
        MUST(gpulap_span_end(queue, span));
    }
}

static const struct kernel_clocks *read_clocks(void)
{
    static struct kernel_clocks clocks[SPANS];
    CU(cuMemcpyDtoHAsync(clocks, device_clocks, sizeof clocks, stream));
    CU(cuStreamSynchronize(stream));
    return clocks;
}

static void judge_replay(void)
{
    static gpulap_result results[SPANS];
    const struct kernel_clocks *clocks = read_clocks();
    take_finished(queue, results, SPANS);
    for (const gpulap_result *r = results; r < results + SPANS; r++)
        errors.values[errors.count++] =
            llabs(r->duration_ns - (clocks[r->tag].last_ns - clocks[r->tag].first_ns));
}

/* The median time from one kernel's end to the next one's start. */
static double gap_between_kernels(void)
{
    const struct kernel_clocks *clocks = read_clocks();
    struct series gaps = {0};
    for (size_t i = 1; i < SPANS; i++)
        if (i % KERNELS != 0)
            series_add(&gaps, clocks[i].first_ns - clocks[i - 1].last_ns);
    return series_median(&gaps);
}

/* Leaves the median wall time of each way. */
static void run_side_by_side(int64_t *wall_ns)
{
    struct replayable graphs[WAYS][LANES];
    for (size_t i = 0; i < (size_t)WAYS * LANES; i++) {
        gpu_begin_capture(lanes[i % LANES]);
        enqueue_lane(i % LANES, 100 * MICROSECOND, i / LANES != UNMARKED);
        graphs[i / LANES][i % LANES] =
            make_replayable(gpu_end_capture(lanes[i % LANES]), i / LANES == TOLD ? queue : NULL);
    }
    static struct series walls[WAYS];
    for (size_t round = 0; round < (size_t)ROUNDS * WAYS; round++) {
        enum way way = round % WAYS;
        int replays = round / WAYS % 2 ? 5 : 1; /* Only a single one leaves its kernels' clocks. */
        int64_t started = gpulap_now_ns();
        for (int i = 0; i < replays * LANES; i++)
            replay(&graphs[way][i % LANES], lanes[i % LANES]);
        CU(cuCtxSynchronize());
        if (replays > 1)
            series_add(&walls[way], gpulap_now_ns() - started);
        if (replays == 1 && way == MARKED)
            judge_replay();
        else if (way != UNMARKED)
            take_finished(queue, NULL, (size_t)replays * SPANS);
    }
    for (size_t i = 0; i < (size_t)WAYS * LANES; i++) {
        wall_ns[i / LANES] = llround(series_median(&walls[i / LANES]));
        destroy_replayable(&graphs[i / LANES][i % LANES]);
    }
}

void print_side_by_side(void)
{
    int64_t wall_ns[WAYS];
    set_up();
    run_side_by_side(wall_ns);
    for (int way = 0; way < WAYS; way++)
        printf("%lld\n", (long long)wall_ns[way]);
    printf("%.0f\n", quantile(errors.values, errors.count, 0.99));
}

static CUgraph capture_branches(bool is_marked)
{
    gpu_begin_capture(stream);
    gpu_spin(stream, 0);
    for (size_t i = 0; i < LANES; i++) {
        gpu_follow(lanes[i], stream);
        enqueue_lane(i, 10 * MICROSECOND, is_marked);
    }
    for (size_t i = 0; i < LANES; i++)
        gpu_follow(stream, lanes[i]);
    return gpu_end_capture(stream);
}

static void run_branches(void)
{
    struct replayable graphs[] = {make_replayable(capture_branches(false), NULL),
                                  make_replayable(capture_branches(true), NULL)};
    struct series times[COUNT_OF(graphs)] = {0};
    double gap_ns = 0;
    for (size_t round = 0; round < ROUNDS * COUNT_OF(graphs); round++) {
        series_add(&times[round % 2], time_replay(&graphs[round % 2]));
        if (round % 2 == MARKED)
            judge_replay();
        else
            gap_ns = gap_between_kernels();
    }
    figure(series_median(&times[MARKED]) / series_median(&times[UNMARKED]),
           "graph.branched_vs_unmarked");
    /* A reading is meant to hold the gap before its kernel, which the kernel's own clock leaves
     * out. */
    figure(gap_ns, "graph.branched_unmarked_gap_ns");
    figure(quantile(errors.values, errors.count, 0.99) - gap_ns,
           "graph.branched_error_p99_less_gap_ns");
    destroy_replayable(&graphs[UNMARKED]);
    destroy_replayable(&graphs[MARKED]);
}

void bench_graph_concurrency(void)
{
    int64_t eight[WAYS], one[WAYS + 1];
    setenv("CUDA_DEVICE_MAX_CONNECTIONS", "1", 1);
    ask_fresh_process("--side-by-side", one, COUNT_OF(one));
    unsetenv("CUDA_DEVICE_MAX_CONNECTIONS");
    set_up();
    run_side_by_side(eight);
    for (enum way way = MARKED; way <= TOLD; way++)
        figure(fmax((double)eight[way] / (double)eight[UNMARKED],
                    (double)one[way] / (double)one[UNMARKED]),
               "graph.concurrent_%svs_unmarked", way == TOLD ? "told_" : "");
    double streams_p99 = fmax(quantile(errors.values, errors.count, 0.99), (double)one[WAYS]);
    figure(streams_p99, "graph.concurrent_error_p99_ns");

    errors.count = 0;
    run_branches();
    figure(quantile(errors.values, errors.count, 0.5), "graph.branched_error_median_ns");
    figure(fmax(quantile(errors.values, errors.count, 0.99), streams_p99),
           "graph.branched_error_p99_ns");
    gpulap_queue_destroy(queue);
}
