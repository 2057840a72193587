/* The timeline's end times, against a thread that watches kernels end. */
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
    size_t pending, count, outside;
    bool is_saturated;
    int64_t errors[4 * KERNELS_PER_STREAM], bounds[4 * KERNELS_PER_STREAM];
} run;

static int64_t log_uniform(int64_t low_ns, int64_t high_ns)
{
    return llround((double)low_ns *
                   pow((double)high_ns / (double)low_ns, random_fraction(&run.seed)));
}

/* Streams that share a channel hold up one another's marks, so a mark can come long after its
 * kernel. There, a second kernel straight after the mark bounds it from the other side. */
static void enqueue(size_t lane, int64_t ns)
{
    uint64_t *kernels = run.launched;
    gpulap_span span;
    MUST(gpulap_span_begin(run.queue, run.streams[lane], 1, kernels[lane] * MOST_STREAMS + lane,
                           &span));
    kernels[lane] = watcher_spin(lane, run.streams[lane], ns) + 1;
    MUST(gpulap_span_end(run.queue, span));
    if (run.is_saturated)
        kernels[lane] = watcher_spin(lane, run.streams[lane], 0) + 1;
    run.pending++;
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
    int64_t earliest = watcher_sighting(lane, kernel).earliest_ns;
    int64_t latest = watcher_sighting(lane, kernel + run.is_saturated).ns;
    int64_t error = llabs(result.ended_ns - clamp_ns(result.ended_ns, earliest, latest));
    run.outside += error > result.error_ns + WATCHER_ALLOWANCE;
    run.errors[run.count] = error;
    run.bounds[run.count++] = result.error_ns;
    run.pending--;
    return lane;
}

static void run_bursts(size_t lanes, int64_t until)
{
    while (gpulap_now_ns() < until) {
        for (uint64_t spans = 1 + random_next(&run.seed) % 40; spans > 0; spans--)
            enqueue(random_next(&run.seed) % lanes,
                    log_uniform(20 * MICROSECOND, 10 * MILLISECOND));
        while (run.pending > 0)
            judge_one();
        sleep_ns(log_uniform(MILLISECOND, 2 * SECOND));
    }
}

static void run_saturated(size_t lanes, int64_t until)
{
    for (size_t i = 0; i < 4 * lanes; i++)
        enqueue(i % lanes, log_uniform(MILLISECOND, 20 * MILLISECOND));
    while (run.pending > 0) {
        size_t lane = judge_one();
        if (gpulap_now_ns() < until)
            enqueue(lane, log_uniform(MILLISECOND, 20 * MILLISECOND));
    }
}

static void watch(void (*load)(size_t, int64_t), size_t lanes, int64_t duration_ns)
{
    gpulap_label label;
    for (size_t i = 0; i < lanes; i++)
        run.streams[i] = gpu_new_stream();
    run.queue = new_queue((gpulap_queue_options){.flags = GPULAP_QUEUE_TIMELINE}, &label);
    run.count = 0;
    run.is_saturated = load == run_saturated;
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
    watch(run_bursts, 4, (is_quick ? 10 : 120) * SECOND);
    figure((double)run.count, "report.timeline_spans");
    figure(quantile(run.errors, run.count, 0.5), "report.timeline_error_median_ns");
    figure(quantile(run.errors, run.count, 0.99), "report.timeline_error_ns");
    figure(quantile(run.errors, run.count, 1), "report.timeline_error_max_ns");
    figure(quantile(run.bounds, run.count, 0.5), "report.timeline_bound_median_ns");
    watch(run_saturated, MOST_STREAMS, (is_quick ? 2 : 10) * SECOND);
    figure(quantile(run.errors, run.count, 0.99), "report.timeline_saturated_error_ns");
    figure(quantile(run.bounds, run.count, 0.5), "report.timeline_saturated_bound_median_ns");
    figure((double)run.outside, "report.timeline_outside_bound");
}
