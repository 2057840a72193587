/* All that a port would rewrite. Deadlines are on the clock of gpulap_now_ns. */
#pragma once

#include "util.h"

#include <stdatomic.h>

/* How far time synchronisation has steered the host clock away from its oscillator. */
int64_t gpulap__clock_steering_ns(void);

/* Sleeps for about `ns` while `word` holds `expected`. May return early. */
void gpulap__sleep_on(const atomic_uint *word, unsigned expected, int64_t ns);
void gpulap__wake_sleepers(const atomic_uint *word);

/* An alarm is a descriptor that is readable from its deadline until it is set again. */
gpulap_status gpulap__alarm_open(int *alarm);
void gpulap__alarm_set(int alarm, int64_t deadline);
/* May return early. */
void gpulap__alarm_wait(int alarm, int64_t ns);
void gpulap__alarm_close(int alarm);

/* True in every process forked after gpulap__watch_forks. */
extern bool gpulap__forked;
void gpulap__watch_forks(void);

static inline gpulap_status check_not_forked(void)
{
    return gpulap__forked ? fail(GPULAP_FORKED) : GPULAP_OK;
}
