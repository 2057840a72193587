/* A program that includes this supplies the clock that both gpulap and the simulated driver read.
 * It moves only when it is read or told to, so a test can judge delays exactly. */
#pragma once

#include "support/test.h"

#include <time.h>

static int64_t virtual_ns = 1000 * SECOND;
static int64_t steering_ns;
static int64_t cpu_ns = 1; /* The thread's, which moves only when told to. */

int clock_gettime(clockid_t clock, struct timespec *now) // NOLINT(*-parameter-name,*-in-headers)
{
    virtual_ns += 100;
    int64_t ns = clock == CLOCK_THREAD_CPUTIME_ID ? cpu_ns
                 : clock == CLOCK_MONOTONIC_RAW   ? virtual_ns - steering_ns
                                                  : virtual_ns;
    *now = (struct timespec){ns / SECOND, ns % SECOND};
    return 0;
}

/* Skipped on a real driver, which needs the real clock. */
#define RUN_VIRTUAL_CASES(cases) (gpu_is_simulated() ? RUN_CASES(cases) : 77)
