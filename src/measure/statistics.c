#include "measure/statistics.h"

#include <math.h>

static void sort_into(int64_t *sorted, const int64_t *samples, size_t count)
{
    memcpy(sorted, samples, count * sizeof *sorted);
    qsort(sorted, count, sizeof *sorted, compare_ns);
}

static int64_t quantile(const int64_t *sorted, size_t count, double fraction)
{
    double rank = fraction * (double)(count - 1);
    size_t below = (size_t)rank;
    size_t above = below + 1 < count ? below + 1 : below;
    return sorted[below] +
           llround((rank - (double)below) * (double)(sorted[above] - sorted[below]));
}

/* How many samples can be left off each end while the rest still holds the true median with 95%
 * confidence. The number that fall below it is binomial, whatever the distribution. */
static size_t spare_at_each_end(size_t count)
{
    double log_chance = (double)count * log(0.5);
    double tail = exp(log_chance);
    size_t spare = 0;
    for (;; spare++) {
        log_chance += log((double)(count - spare) / (double)(spare + 1));
        tail += exp(log_chance);
        if (tail > 0.025)
            return spare;
    }
}

struct estimate gpulap__median(const int64_t *samples, size_t count, int64_t *sorted)
{
    sort_into(sorted, samples, count);
    size_t spare = spare_at_each_end(count);
    return (struct estimate){quantile(sorted, count, 0.5), sorted[spare],
                             sorted[count - 1 - spare]};
}

struct moments {
    double mean, deviation;
};

static struct moments moments_of(const int64_t *samples, size_t count)
{
    double sum = 0;
    for (size_t i = 0; i < count; i++)
        sum += (double)samples[i];
    double mean = sum / (double)count;
    double squares = 0;
    for (size_t i = 0; i < count; i++)
        squares += pow((double)samples[i] - mean, 2);
    return (struct moments){mean, count > 1 ? sqrt(squares / (double)(count - 1)) : 0};
}

struct estimate gpulap__trimmed_mean(const int64_t *samples, size_t count, int64_t *sorted)
{
    sort_into(sorted, samples, count);
    size_t cut = count / 10;
    size_t kept = count - 2 * cut;
    int64_t mean = llround(moments_of(sorted + cut, kept).mean);
    /* Its standard error comes from the samples with those tenths pulled in, not left out. */
    for (size_t i = 0; i < cut; i++) {
        sorted[i] = sorted[cut];
        sorted[count - 1 - i] = sorted[count - 1 - cut];
    }
    int64_t doubt =
        llround(2 * moments_of(sorted, count).deviation * sqrt((double)count) / (double)kept);
    return (struct estimate){mean, mean - doubt, mean + doubt};
}

bool gpulap__has_drifted(const int64_t *samples, size_t count, int64_t *sorted)
{
    size_t third = count / 3;
    if (third < FEWEST_FOR_INTERVAL)
        return false;
    struct estimate early = gpulap__median(samples, third, sorted);
    struct estimate late = gpulap__median(samples + count - third, third, sorted);
    bool is_certain = early.high_ns < late.low_ns || late.high_ns < early.low_ns;
    /* An event pair's own overhead wanders by 0.2 us. */
    return is_certain && llabs(late.ns - early.ns) > max_ns(early.ns / 50, 300);
}

void gpulap__describe(gpulap_measurement *measurement, int64_t *sorted)
{
    size_t count = measurement->sample_count;
    sort_into(sorted, measurement->samples_ns, count);
    measurement->min_ns = sorted[0];
    measurement->p05_ns = quantile(sorted, count, 0.05);
    measurement->p25_ns = quantile(sorted, count, 0.25);
    measurement->p75_ns = quantile(sorted, count, 0.75);
    measurement->p95_ns = quantile(sorted, count, 0.95);
    measurement->max_ns = sorted[count - 1];

    struct moments moments = moments_of(sorted, count);
    measurement->mean_ns = llround(moments.mean);
    measurement->deviation_ns = llround(moments.deviation);
}

gpulap_status gpulap_compare(const gpulap_measurement *baseline,
                             const gpulap_measurement *candidate, gpulap_speedup *speedup)
{
    if (!baseline || !candidate || !speedup)
        return fail_null();
    if ((baseline->flags | candidate->flags) & GPULAP_MEASURED_TOO_SHORT || baseline->low_ns <= 0 ||
        candidate->low_ns <= 0)
        return fail_argument("A measurement is too short to compare; give it more work.");

    speedup->ratio = (double)baseline->median_ns / (double)candidate->median_ns;
    speedup->low = (double)baseline->low_ns / (double)candidate->high_ns;
    speedup->high = (double)baseline->high_ns / (double)candidate->low_ns;
    speedup->is_noise = (speedup->low <= 1 && speedup->high >= 1) ||
                        baseline->sample_count < FEWEST_FOR_INTERVAL ||
                        candidate->sample_count < FEWEST_FOR_INTERVAL;
    return GPULAP_OK;
}
