/* When to poll. The driver's own notifications are slow and cost the stream dearly, so instead an
 * alarm is aimed just before a span's expected end, and then backs off. */
#pragma once

#include "queue/queue.h"

#define DEFAULT_DELAY MILLISECOND

void gpulap__wake_configure(gpulap_queue *queue, int64_t max_delay_ns);

/* These three need the queue's lock. */
void gpulap__wake_at(gpulap_queue *queue, int64_t due_ns);
/* Brings the next poll forward, if need be, for a span that was just submitted. */
void gpulap__wake_for(gpulap_queue *queue, const struct span *span);
/* Brings it forward if the pool is running low, as it can with no result due. */
void gpulap__wake_if_filling(gpulap_queue *queue);

static inline int64_t within_bounds(const gpulap_queue *queue, int64_t wanted, int64_t now)
{
    return clamp_ns(wanted, now + queue->shortest_sleep_ns, now + queue->longest_sleep_ns);
}

/* With the lock held: false if gpulap__wake_for would surely do nothing, as it mostly would. */
static inline bool wake_may_be_needed(const gpulap_queue *queue, const struct span *span)
{
    int64_t likely_end = span->enqueued_ns + label_shortest_likely_ns(span->label);
    int64_t now_at_least = max_ns(span->enqueued_ns, queue->clock_seen_ns);
    return within_bounds(queue, likely_end, now_at_least) < queue->due_ns ||
           queue->longest_sleep_ns > DEFAULT_DELAY;
}

/* These three are for the poller. */
void gpulap__wake_was_in_vain(struct wake_cost *cost, int64_t now);
void gpulap__wake_learn(struct lane *lane, const struct span *span, int64_t duration_ns);
/* When to look again at a lane whose first entry was still pending at `now`. */
int64_t gpulap__wake_forecast(const gpulap_queue *queue, struct lane *lane, int64_t now);
