/* All that a port would rewrite. Deadlines are on the clock of gpulap_now_ns. */
#pragma once

#include "util.h"

#include <stdatomic.h>

/* The host clock as of its last tick: a few milliseconds behind, and far cheaper to read. */
int64_t gpulap__coarse_now_ns(void);
int64_t gpulap__thread_cpu_ns(void);
/* How far time synchronisation has steered the host clock away from its oscillator. */
int64_t gpulap__clock_steering_ns(void);

/* Sleeps for about `ns` while `word` holds `expected`. May return early. */
void gpulap__sleep_on(const atomic_uint *word, unsigned expected, int64_t ns);
void gpulap__wake_sleepers(const atomic_uint *word);

/* For short sections on the hot path: half a mutex's cost, since unlocking is a plain store. Nobody
 * is woken, so a waiter spins briefly and then naps. */
struct quick_lock {
    atomic_bool is_held;
};

void gpulap__quick_lock_contended(struct quick_lock *lock);

static inline void quick_lock(struct quick_lock *lock)
{
    if (atomic_exchange_explicit(&lock->is_held, true, memory_order_acquire))
        gpulap__quick_lock_contended(lock);
}

static inline void quick_unlock(struct quick_lock *lock)
{
    atomic_store_explicit(&lock->is_held, false, memory_order_release);
}

void gpulap__nap(void);

/* An alarm is a descriptor that is readable from its deadline until it is set again. */
gpulap_status gpulap__alarm_open(int *alarm);
void gpulap__alarm_set(int alarm, int64_t deadline);
/* May return early. */
void gpulap__alarm_wait(int alarm, int64_t ns);
void gpulap__alarm_close(int alarm);

/* True in every process forked after gpulap__watch_forks. */
extern __attribute__((visibility("hidden"))) bool gpulap__forked;
void gpulap__watch_forks(void);

static inline gpulap_status check_not_forked(void)
{
    return gpulap__forked ? fail(GPULAP_FORKED) : GPULAP_OK;
}
