/* Clocks. Deadlines everywhere are on the host clock, which is that of gpulap_now_ns. */
#pragma once

#include <gpulap/base.h>

#define MICROSECOND INT64_C(1000)
#define MILLISECOND INT64_C(1000000)
#define SECOND INT64_C(1000000000)

int64_t gpulap__thread_cpu_ns(void);
/* How far time synchronisation has steered the host clock away from its oscillator. */
int64_t gpulap__clock_steering_ns(void);
