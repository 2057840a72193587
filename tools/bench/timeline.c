/* The timeline's times, against a thread that watches kernels end. */
#include "bench.h"

#include <math.h>

#define WATCHER_ALLOWANCE (3 * MICROSECOND)

enum {
    MOST_STREAMS = 16,
    KERNELS_PER_STREAM = 1 << 16
};

static struct {
    gpulap_queue *queue;
    CUstream streams[MOST_STREAMS];
    uint64_t launched[MOST_STREAMS], seed;
    size_t pending, count, outside, beyond_kernel;
    bool brackets;
    int64_t lengths[MOST_STREAMS][KERNELS_PER_STREAM];
    int64_t errors[4 * KERNELS_PER_STREAM], begin_errors[4 * KERNELS_PER_STREAM],
        bounds[4 * KERNELS_PER_STREAM];
} run;

/* The watcher sees kernels and not marks, and a mark can come long after its kernel: always when
 * streams share a channel, and rarely otherwise. A second kernel straight after it brackets it. */
static void enqueue(size_t lane, int64_t ns)
{
    uint64_t *kernels = run.launched;
    gpulap_span span;
    MUST(gpulap_span_begin(run.queue, run.streams[lane], 1, kernels[lane] * MOST_STREAMS + lane,
                           &span));
    run.lengths[lane][kernels[lane]] = ns;
    kernels[lane] = watcher_spin(lane, run.streams[lane], ns) + 1;
    MUST(gpulap_span_end(run.queue, span));
    if (run.brackets)
        kernels[lane] = watcher_spin(lane, run.streams[lane], 0) + 1;
    run.pending++;
}

static int64_t distance(int64_t ns, int64_t earliest, int64_t latest)
{
    return llabs(ns - clamp_ns(ns, earliest, latest));
}

/* Gives the result's lane. */
static size_t judge_one(void)
{
    gpulap_result result;
    size_t count;
    MUST(gpulap_queue_wait(run.queue, 10 * SECOND, &result, 1, &count));
    MUST(result.status);
    size_t lane = result.tag % MOST_STREAMS;
    size_t kernel = result.tag / MOST_STREAMS;
    struct sighting end = watcher_sighting(lane, kernel);
    int64_t end_error = distance(result.ended_ns, end.earliest_ns,
                                 watcher_sighting(lane, kernel + run.brackets).ns);
    /* The beginning lies after its call and the kernel before, and before its own kernel starts. */
    int64_t earliest = kernel ? watcher_sighting(lane, kernel - 1).earliest_ns : 0;
    int64_t begin_error = distance(result.began_ns, max_ns(earliest, result.enqueued_ns),
                                   end.ns - run.lengths[lane][kernel]);
    int64_t allowed = result.error_ns + WATCHER_ALLOWANCE;
    run.outside += (size_t)(end_error > allowed) + (begin_error > allowed);
    run.beyond_kernel += distance(result.ended_ns, end.earliest_ns, end.ns) > allowed;
    if (max_ns(end_error, begin_error) > allowed)
        fprintf(stderr,
                "gpulap-bench: a bound of %lld ns broke, by an end %lld ns after its kernel's and "
                "a beginning %lld ns off\n",
                (long long)result.error_ns, (long long)(result.ended_ns - end.ns),
                (long long)begin_error);
    run.begin_errors[run.count] = begin_error;
    run.errors[run.count] = end_error;
    run.bounds[run.count++] = result.error_ns;
    run.pending--;
    return lane;
}

static void run_bursts(size_t lanes, int64_t until)
{
    while (gpulap_now_ns() < until) {
        for (uint64_t spans = 1 + random_next(&run.seed) % 40; spans > 0; spans--)
            enqueue(random_next(&run.seed) % lanes,
                    log_uniform(&run.seed, 20 * MICROSECOND, 10 * MILLISECOND));
        while (run.pending > 0)
            judge_one();
        sleep_ns(log_uniform(&run.seed, MILLISECOND, 2 * SECOND));
    }
}

/* Many short spans, to meet the rare mark that trails its kernel. */
static void run_dense(size_t lanes, int64_t until)
{
    while (gpulap_now_ns() < until && run.launched[0] + 100 < KERNELS_PER_STREAM) {
        for (size_t i = 0; i < 8 * lanes; i++)
            enqueue(i % lanes, log_uniform(&run.seed, 20 * MICROSECOND, MILLISECOND));
        while (run.pending > 0)
            judge_one();
    }
}

static void run_saturated(size_t lanes, int64_t until)
{
    for (size_t i = 0; i < 4 * lanes; i++)
        enqueue(i % lanes, log_uniform(&run.seed, MILLISECOND, 20 * MILLISECOND));
    while (run.pending > 0) {
        size_t lane = judge_one();
        if (gpulap_now_ns() < until)
            enqueue(lane, log_uniform(&run.seed, MILLISECOND, 20 * MILLISECOND));
    }
}

static void watch(void (*load)(size_t, int64_t), size_t lanes, bool brackets, int64_t duration_ns)
{
    gpulap_label label;
    for (size_t i = 0; i < lanes; i++)
        run.streams[i] = gpu_new_stream();
    run.queue = new_queue((gpulap_queue_options){.flags = GPULAP_QUEUE_TIMELINE}, &label);
    run.count = run.beyond_kernel = 0;
    run.brackets = brackets;
    memset(run.launched, 0, sizeof run.launched);
    watcher_start(lanes, KERNELS_PER_STREAM);
    load(lanes, gpulap_now_ns() + duration_ns);
    watcher_stop();
    gpulap_queue_destroy(run.queue);
    for (size_t i = 0; i < lanes; i++)
        CU(cuStreamDestroy(run.streams[i]));
}

void bench_timeline(void)
{
    watch(run_bursts, 4, false, (is_quick ? 10 : 120) * SECOND);
    figure((double)run.count, "report.timeline_spans");
    figure(quantile(run.errors, run.count, 0.5), "report.timeline_error_median_ns");
    figure((double)run.bounds[0], "report.timeline_first_bound_ns");
    double begin_p99 = quantile(run.begin_errors, run.count, 0.99);
    figure(begin_p99, "report.timeline_begin_error_ns");
    figure(fmax(quantile(run.errors, run.count, 0.99), begin_p99), "report.timeline_error_ns");
    figure(quantile(run.errors, run.count, 1), "report.timeline_error_max_ns");
    figure(quantile(run.bounds, run.count, 0.5), "report.timeline_bound_median_ns");
    size_t outside_before = run.outside;
    watch(run_dense, 4, true, (is_quick ? 5 : 15) * SECOND);
    figure((double)run.count, "report.timeline_dense_spans");
    figure((double)run.beyond_kernel, "report.timeline_dense_marks_beyond_bound_of_kernel");
    figure((double)(run.outside - outside_before), "report.timeline_dense_outside_bound");
    watch(run_saturated, MOST_STREAMS, true, (is_quick ? 2 : 10) * SECOND);
    figure(quantile(run.errors, run.count, 0.99), "report.timeline_saturated_error_ns");
    figure(quantile(run.bounds, run.count, 0.5), "report.timeline_saturated_bound_median_ns");
    figure((double)run.outside, "report.timeline_outside_bound");
}
