#pragma once

#include "report/histogram.h"
#include "report/names.h"

#include <gpulap/report.h>

struct tally {
    uint64_t count, failures, flagged, host_bound;
    int64_t total_ns, min_ns, max_ns;
    double mean_ns, squared_deviations; /* Kept by Welford's method, which does not cancel. */
    struct histogram histogram;
};

struct gpulap_summary {
    struct tally *tallies; /* One for each name. */
    uint32_t count;
    struct names names;
};

gpulap_summary_row gpulap__summary_row(const gpulap_summary *summary, size_t index);
/* GPULAP_NO_TIME for a row with no duration. */
int64_t gpulap__tally_quantile(const struct tally *tally, double fraction);

/* A stream's error flag shows whether writing failed. */
void gpulap__write_table(const gpulap_summary *summary, FILE *out);
void gpulap__write_prometheus(const gpulap_summary *summary, FILE *out);
gpulap_status gpulap__write_json(const gpulap_summary *summary, FILE *out);
