/* Warming up, sampling until the median is known, and summing up: the same for every method. */
#pragma once

#include "core/util.h"

#include <gpulap/measure.h>

struct sample {
    int64_t ns;
    int64_t reference_ns; /* What the same method read, alongside, for the least work there is. */
    bool is_void;         /* Take another. */
    bool starts_over;     /* The method has changed, so the samples so far are void too. */
};

struct method {
    gpulap_status (*take)(struct method *, bool is_warm_up, struct sample *);
    gpulap_work work;
    void *user;
    gpulap_measure_options options;
    /* The reference's true time, if its excess is to be subtracted from the samples; else 0. */
    int64_t reference_true_ns;
    /* Work that reads less than this above the reference cannot be told from nothing. */
    int64_t least_excess_ns;
    /* The method's own scatter, below which more samples would not narrow the interval. */
    int64_t resolution_ns;
    uint32_t flags;
};

/* Checks the arguments that all methods share, and fills in the defaults. */
gpulap_status gpulap__method_init(struct method *method, gpulap_work work, void *user,
                                  const gpulap_measure_options *options,
                                  gpulap_measurement **measurement);

gpulap_status gpulap__method_run(struct method *method, gpulap_measurement **measurement);

static inline gpulap_status call_back(gpulap_work callback, void *user, CUstream stream)
{
    return callback && callback(user, stream) != 0 ? fail(GPULAP_CALLBACK_FAILED) : GPULAP_OK;
}
