/* How often the host-bound flag is missing, and how often it is wrong. Spin kernels have known
 * lengths, so the time in which the stream idled is the rest of the reading. */
#include "bench.h"

#include <math.h>

/* What a stream takes for each launch even when the host is far ahead. */
#define LAUNCH_GAP (2 * MICROSECOND)

enum background {
    NO_WORK,
    UNTIMED_WORK,
    TIMED_WORK
};

struct trial {
    int64_t kernels, kernel_ns;
    int64_t host_period_ns; /* The host's time for each kernel. */
    enum background background;
    int64_t background_ns;
    bool synchronizes;
};

struct score {
    int spans, flagged;
};

static gpulap_queue *queue;
static uint64_t seed = 1;

/* Gives the share of the span in which the stream idled. */
static double run_trial(struct trial trial, bool *is_flagged)
{
    gpulap_span span = 0;
    if (trial.background == TIMED_WORK)
        MUST(gpulap_span_begin(queue, stream, 1, 0, &span));
    if (trial.background != NO_WORK)
        gpu_spin(stream, trial.background_ns);
    MUST(gpulap_span_end(queue, span));

    MUST(gpulap_span_begin(queue, stream, 1, 0, &span));
    int64_t started = gpulap_now_ns();
    bool is_slow = trial.host_period_ns > trial.kernel_ns; /* If so, it works before each launch. */
    for (int64_t i = 0; i < trial.kernels; i++) {
        while (gpulap_now_ns() < started + (i + is_slow) * trial.host_period_ns)
            ;
        gpu_spin(stream, trial.kernel_ns);
    }
    while (gpulap_now_ns() < started + trial.kernels * trial.host_period_ns)
        ;
    if (trial.synchronizes)
        CU(cuStreamSynchronize(stream));
    MUST(gpulap_span_end(queue, span));
    CU(cuStreamSynchronize(stream));

    gpulap_result results[2];
    size_t count = 1 + (trial.background == TIMED_WORK);
    take_finished(queue, results, count);
    *is_flagged = results[count - 1].flags & GPULAP_RESULT_HOST_BOUND;
    return 1 - (double)(trial.kernels * (trial.kernel_ns + LAUNCH_GAP)) /
                   (double)results[count - 1].duration_ns;
}

/* From `fewest` to 64, as far as they fit. */
static int64_t draw_kernel_count(int64_t fewest, int64_t span_ns)
{
    return log_uniform(&seed, fewest, clamp_ns(span_ns / (8 * MICROSECOND), fewest, 64));
}

static void add_slow_host(struct score *score)
{
    int64_t span_ns = log_uniform(&seed, 20 * MICROSECOND, 10 * MILLISECOND);
    int64_t kernels = draw_kernel_count(2, span_ns);
    int64_t period = span_ns / kernels;
    int64_t kernel_ns = llround((double)period * 0.5 * random_fraction(&seed));
    bool is_flagged;
    if (run_trial((struct trial){kernels, kernel_ns, period, NO_WORK, 0, false}, &is_flagged) >
        0.5) {
        score->spans++;
        score->flagged += is_flagged;
    }
}

/* The host takes from 1% of the GPU's time to all of it. */
static void add_busy_gpu(struct score *score, enum background background, bool synchronizes)
{
    int64_t span_ns = log_uniform(&seed, 20 * MICROSECOND, 10 * MILLISECOND);
    int64_t kernels = draw_kernel_count(1, span_ns);
    int64_t kernel_ns = span_ns / kernels;
    struct trial trial = {kernels,
                          kernel_ns,
                          log_uniform(&seed, kernel_ns / 100, kernel_ns),
                          background,
                          log_uniform(&seed, span_ns / 10, 3 * span_ns),
                          synchronizes};
    bool is_flagged;
    if (run_trial(trial, &is_flagged) < 0.05) {
        score->spans++;
        score->flagged += is_flagged;
    }
}

static double percent_flagged(struct score score)
{
    return 100.0 * score.flagged / score.spans;
}

void bench_host_bound(void)
{
    gpulap_label label;
    queue = new_queue((gpulap_queue_options){0}, &label);
    struct score slow = {0}, busy = {0}, synchronized = {0};
    for (int i = 0; i < 1500; i++) {
        add_slow_host(&slow);
        add_busy_gpu(&busy, (enum background)(i % 3), false);
        if (i % 15 == 0)
            add_busy_gpu(&synchronized, NO_WORK, true);
    }
    figure(100 - percent_flagged(slow), "queue.host_bound_missed_percent");
    figure(percent_flagged(busy), "queue.host_bound_false_percent");
    figure(percent_flagged(synchronized), "queue.host_bound_when_synchronized_percent");
    gpulap_queue_destroy(queue);
}
