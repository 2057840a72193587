/* How true, how quick and how repeatable gpulap_measure is. */
#include "bench.h"

#include <inttypes.h>

void bench_measure_error(void)
{
    if (!has_reference())
        return;
    workloads_load();
    gpulap_meter *meter;
    MUST(gpulap_meter_create(gl, &meter));
    int64_t worst = 0, worst_uncorrected = 0, slowest = 0;
    for (size_t i = 0; i < WORKLOADS; i++)
        for (gpulap_cache cache = 0; cache <= GPULAP_CACHE_FLUSHED; cache++) {
            int64_t truth = reference_ns(i, cache);
            gpulap_measure_options options = {.size = sizeof options, .cache = cache};
            gpulap_measurement *m;
            int64_t started = gpulap_now_ns();
            MUST(gpulap_measure(meter, stream, GPULAP_WORK_KERNELS, workload_launch, &workloads[i],
                                &options, &m));
            slowest = max_ns(slowest, gpulap_now_ns() - started);
            figure((double)(m->median_ns - truth), "measure.error_%s_%s_ns", workloads[i].name,
                   cache ? "cold" : "warm");
            worst = max_ns(worst, llabs(m->median_ns - truth));
            worst_uncorrected = max_ns(worst_uncorrected, llabs(m->uncorrected_median_ns - truth));
            gpulap_measurement_destroy(m);
        }
    figure((double)worst, "measure.error_ns");
    figure((double)worst / (double)worst_uncorrected, "measure.error_vs_gated_pair");
    figure(gpulap_milliseconds(slowest), "measure.answer_slowest_ms");
    gpulap_meter_destroy(meter);
}

void print_one_answer(void)
{
    struct workload spin = {.spin_ns = 5 * MICROSECOND};
    gpulap_meter *meter;
    gpulap_measurement *m;
    int64_t started = gpulap_now_ns();
    MUST(gpulap_meter_create(gl, &meter));
    MUST(gpulap_measure(meter, stream, GPULAP_WORK_KERNELS, workload_launch, &spin, NULL, &m));
    printf("%" PRId64 "\n%" PRId64 "\n", m->median_ns, gpulap_now_ns() - started);
    gpulap_measurement_destroy(m);
    gpulap_meter_destroy(meter);
}

void bench_measure_repeat(void)
{
    struct series answers = {0}, waits = {0};
    for (int process = 0; process < 10; process++) {
        int64_t numbers[2];
        ask_fresh_process("--one-answer", numbers, 2);
        series_add(&answers, numbers[0]);
        series_add(&waits, numbers[1]);
    }
    figure(quantile(answers.values, answers.count, 1) - quantile(answers.values, answers.count, 0),
           "measure.repeat_spread_ns");
    figure(series_median(&waits) / MILLISECOND, "measure.first_answer_ms");
}
