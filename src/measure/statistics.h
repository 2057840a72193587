/* Statistics of samples. Timings are skewed and have outliers, so they rest on ranks. */
#pragma once

#include "core/util.h"

#include <gpulap/measure.h>

/* The fewest samples whose extremes hold the median with 95% confidence. */
enum {
    FEWEST_FOR_INTERVAL = 6
};

/* With a 95% confidence interval. */
struct estimate {
    int64_t ns, low_ns, high_ns;
};

/* Leaves the samples in order in `sorted`, which has room for them. */
struct estimate gpulap__median(const int64_t *samples, size_t count, int64_t *sorted);

/* The mean of all but the outer tenths. Unlike a median it does not jump between modes. */
struct estimate gpulap__trimmed_mean(const int64_t *samples, size_t count, int64_t *sorted);

/* Whether the last third of the samples differs from the first. */
bool gpulap__has_drifted(const int64_t *samples, size_t count, int64_t *sorted);

/* Fills in all that describes the spread of the measurement's samples. */
void gpulap__describe(gpulap_measurement *measurement, int64_t *sorted);
