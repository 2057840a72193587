/* Producers take spans from the pool, record them and leave them in the inbox. One poller at a time
 * moves the inbox to its own lanes, reads what has finished and gives it back to the pool. */
#pragma once

#include "queue/lanes.h"
#include "visit.h"

/* The CPU time from one fruitless wake-up to the next. */
struct wake_cost {
    int64_t ns;
    int64_t last_wake_ns, last_cpu_ns;
};

struct gpulap_queue {
    struct member member;
    atomic_uint references; /* The user's, and each gpulap_graph's. */
    atomic_bool is_destroyed;
    atomic_uint one_in;
    int64_t shortest_sleep_ns, longest_sleep_ns;
    struct timeline *timeline; /* NULL unless asked for. */
    struct plans *plans;
    int alarm;

    struct quick_lock lock; /* Never held across a driver call. Guards from here to the lanes. */
    struct pool pool;
    struct fifo inbox;
    gpulap_queue_counters counters;
    int64_t due_ns;        /* When a poll is next worth making. */
    int64_t alarm_ns;      /* What the alarm is set to; it follows only while someone listens. */
    int64_t clock_seen_ns; /* When a producer last looked at the clock to decide those. */
    unsigned waiters, sleepers, interrupted_sleepers;
    unsigned interrupts; /* A wait is interrupted if this changes under it. */
    bool owes_interrupt; /* To the next wait. */
    bool is_watched, is_polling;

    /* These three belong to the thread that set `is_polling`. */
    struct lanes lanes;
    int64_t next_fault_check_ns;
    struct wake_cost wake_cost;

    struct labels labels;
};

void gpulap__queue_unreference(gpulap_queue *queue);

static inline void queue_lock(gpulap_queue *queue)
{
    quick_lock(&queue->lock);
}

static inline void queue_unlock(gpulap_queue *queue)
{
    quick_unlock(&queue->lock);
}

static inline gpulap_status queue_check(const gpulap_queue *queue)
{
    return queue ? check_not_forked() : fail_null();
}

/* With the lock held. */
static inline uint64_t queue_pending(const gpulap_queue *queue)
{
    return queue->counters.begun - queue->counters.delivered - queue->counters.cancelled;
}

/* Whether to time the next of a series, of which `offered` counts those so far. */
static inline bool queue_samples(const gpulap_queue *queue, atomic_uint *offered)
{
    unsigned one_in = atomic_load_explicit(&queue->one_in, memory_order_relaxed);
    if (one_in <= 1)
        return one_in == 1;
    /* One of each N, but not the same one, which would fall into step with a repeating pattern. */
    unsigned number = atomic_fetch_add_explicit(offered, 1, memory_order_relaxed);
    return number % one_in == mix_bits(number / one_in) % one_in;
}

/* Makes the thread's last error the span's result. */
static inline void span_note_failure(struct span *span)
{
    const gpulap_error *error = gpulap_last_error();
    span->status = (uint8_t)error->status;
    span->cause = (uint8_t)error->cause;
    span->cu_result = error->cu_result;
}

/* From here on the span is the poller's. */
static inline void span_set_ended(struct span *span, uint64_t replay)
{
    span->replay = replay;
    atomic_store_explicit(&span->state, SPAN_ENDED, memory_order_release);
}

/* With the lock held. */
static inline void queue_submit(gpulap_queue *queue, struct span *span, uint64_t replay)
{
    span_set_ended(span, replay);
    fifo_push(&queue->inbox, &span->entry);
}
