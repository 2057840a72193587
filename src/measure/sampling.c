#include "measure/sampling.h"

#include "core/sized.h"
#include "measure/statistics.h"

#define WARM_UP_TIME MILLISECOND

/* Each look at the interval is a chance to stop on a fluke, so looks come only as the count
 * doubles. Slow work gets its first look sooner. */
enum {
    FIRST_LOOK = 64,
    FIRST_LOOK_IF_SLOW = 16
};
#define SLOW (10 * MILLISECOND)

struct series {
    int64_t *samples, *references, *sorted;
    size_t count;
};

static gpulap_status read_options(const gpulap_measure_options *given,
                                  gpulap_measure_options *options)
{
    TRY(sized_import(options, sizeof *options, given));
    if ((unsigned)options->cache > GPULAP_CACHE_FLUSHED)
        return fail_argument("cache is not a gpulap_cache.");
    if (!(options->precision >= 0 && options->precision < 1))
        return fail_argument("precision is not a fraction between 0 and 1.");
    if (options->budget_ns < 0 || options->timeout_ns < 0)
        return fail_argument("budget_ns or timeout_ns is negative.");
    if (options->max_samples > GPULAP_MAX_SAMPLES)
        return fail_saying(GPULAP_LIMIT, "A measurement has at most 1048576 samples.");

    if (options->max_samples == 0)
        options->max_samples = 16384;
    if (options->precision == 0)
        options->precision = 0.01;
    if (options->budget_ns == 0)
        options->budget_ns = SECOND;
    if (options->timeout_ns == 0)
        options->timeout_ns = 60 * SECOND;
    return GPULAP_OK;
}

gpulap_status gpulap__method_init(struct method *method, gpulap_work work, void *user,
                                  const gpulap_measure_options *options,
                                  gpulap_measurement **measurement)
{
    if (measurement)
        *measurement = NULL;
    if (!work || !measurement)
        return fail_null();
    *method = (struct method){.work = work, .user = user};
    return read_options(options, &method->options);
}

/* Fills in the median, its interval and the offset. */
static void estimate(const struct method *method, const struct series *series,
                     gpulap_measurement *m)
{
    struct estimate reference =
        gpulap__trimmed_mean(series->references, series->count, series->sorted);
    struct estimate raw = gpulap__median(series->samples, series->count, series->sorted);
    m->uncorrected_median_ns = m->median_ns = raw.ns;
    m->low_ns = raw.low_ns;
    m->high_ns = raw.high_ns;
    m->offset_ns = 0;
    m->flags = method->flags;

    int64_t offset = method->reference_true_ns ? reference.ns - method->reference_true_ns : 0;
    int64_t most_offset = offset ? offset + reference.high_ns - reference.ns : 0;
    /* A sample that the offset would swallow held no kernel, and the offset is not for it. */
    if (raw.ns - reference.ns < method->least_excess_ns || series->sorted[0] <= offset ||
        raw.low_ns <= most_offset) {
        m->flags |= GPULAP_MEASURED_TOO_SHORT;
    } else if (offset > 0) {
        m->offset_ns = offset;
        m->median_ns -= offset;
        m->low_ns -= most_offset;
        m->high_ns -= offset - (reference.ns - reference.low_ns);
    }

    double allowed = method->options.precision * (double)m->median_ns;
    int64_t doubt = (m->high_ns - m->low_ns) / 2;
    if (series->count < FEWEST_FOR_INTERVAL ||
        doubt > max_ns((int64_t)allowed, method->resolution_ns))
        m->flags |= GPULAP_MEASURED_NOT_CONVERGED;
}

static gpulap_status warm_up(struct method *method, int64_t started)
{
    /* The first run pays for lazy loading, so it does not count towards the time. */
    struct sample sample = {0};
    TRY(method->take(method, true, &sample));
    int64_t now = gpulap_now_ns();
    int64_t until = min_ns(now + WARM_UP_TIME, started + method->options.budget_ns / 4);
    for (; now < until; now = gpulap_now_ns())
        TRY(method->take(method, true, &sample));
    return GPULAP_OK;
}

static bool is_time_to_look(size_t count, int64_t spent_ns)
{
    return (count & (count - 1)) == 0 &&
           count >= (spent_ns < SLOW ? FIRST_LOOK : FIRST_LOOK_IF_SLOW);
}

static gpulap_status collect(struct method *method, struct series *series, gpulap_measurement *m)
{
    TRY(warm_up(method, gpulap_now_ns()));
    int64_t started = gpulap_now_ns();
    for (;;) {
        struct sample sample = {0};
        TRY(method->take(method, false, &sample));
        if (sample.starts_over)
            series->count = 0;
        if (!sample.is_void) {
            series->samples[series->count] = sample.ns;
            series->references[series->count++] = sample.reference_ns;
        }
        if (series->count == 0)
            continue;

        int64_t spent_ns = gpulap_now_ns() - started;
        bool is_full = series->count == method->options.max_samples;
        bool must_stop = is_full || spent_ns >= method->options.budget_ns;
        if (!must_stop && !is_time_to_look(series->count, spent_ns))
            continue;
        estimate(method, series, m);
        bool has_converged = !(m->flags & GPULAP_MEASURED_NOT_CONVERGED);
        if (must_stop || has_converged) {
            m->stop = !must_stop ? GPULAP_STOP_CONVERGED
                      : is_full  ? GPULAP_STOP_MAX_SAMPLES
                                 : GPULAP_STOP_BUDGET;
            return GPULAP_OK;
        }
    }
}

/* The samples go into the same allocation, behind the figures. */
static gpulap_status sum_up(const struct series *series, const gpulap_measurement *figures,
                            gpulap_measurement **measurement)
{
    gpulap_measurement *m = malloc(sizeof *m + series->count * sizeof(int64_t));
    if (!m)
        return fail(GPULAP_OUT_OF_MEMORY);
    int64_t *samples = (int64_t *)(m + 1);
    for (size_t i = 0; i < series->count; i++)
        samples[i] = series->samples[i] - figures->offset_ns;
    *m = *figures;
    m->samples_ns = samples;
    m->sample_count = series->count;
    gpulap__describe(m, series->sorted);
    if (gpulap__has_drifted(samples, series->count, series->sorted))
        m->flags |= GPULAP_MEASURED_DRIFTED;
    *measurement = m;
    return GPULAP_OK;
}

gpulap_status gpulap__method_run(struct method *method, gpulap_measurement **measurement)
{
    size_t room = method->options.max_samples;
    int64_t *storage = calloc(room, 3 * sizeof *storage);
    if (!storage)
        return fail(GPULAP_OUT_OF_MEMORY);
    struct series series = {storage, storage + room, storage + 2 * room, 0};
    gpulap_measurement figures = {0};
    gpulap_status status = collect(method, &series, &figures);
    if (status == GPULAP_OK)
        status = sum_up(&series, &figures, measurement);
    free(storage);
    return status;
}

void gpulap_measurement_destroy(gpulap_measurement *measurement)
{
    free(measurement);
}
