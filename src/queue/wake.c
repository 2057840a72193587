#include "queue/wake.h"

/* The step between wake-ups is finest where the end is known best, and grows by a share of the time
 * by which the span is overdue. A wake-up costs 4 to 8 us of CPU, depending on the host, so steps
 * are multiples of what it is found to cost. */
#define SHORTEST_SLEEP (15 * MICROSECOND)
#define FINE_STEP 4
#define COARSE_STEP 12
#define OVERDUE_SHARE 30
#define DEAREST_WAKE (10 * MICROSECOND) /* Any more is the loop's other work. */
#define LEARNING_SHARE 4

void gpulap__wake_configure(gpulap_queue *queue, int64_t max_delay_ns)
{
    queue->wake_cost.ns = DEAREST_WAKE / 2;
    queue->longest_sleep_ns = max_delay_ns;
    queue->shortest_sleep_ns = clamp_ns(max_delay_ns - DEFAULT_DELAY, SHORTEST_SLEEP, max_delay_ns);
}

static void set_alarm(gpulap_queue *queue)
{
    if (!queue->is_watched && queue->sleepers == 0)
        return;
    int64_t wanted = queue->due_ns;
    /* A long delay is for the descriptor: whoever waits wants the results now. */
    if (queue->sleepers > 0 && queue->longest_sleep_ns > DEFAULT_DELAY && wanted != GPULAP_FOREVER)
        wanted = min_ns(wanted, gpulap_now_ns() + DEFAULT_DELAY);
    /* It stays readable until the last sleeper has left, or one could miss it. */
    if (queue->interrupted_sleepers > 0 ||
        (queue->sleepers > 0 && context_has_ended(queue->member.context)))
        wanted = 0;
    if (wanted == queue->alarm_ns)
        return;
    /* An early wake-up is harmless, and a thread that polls in a loop is spared a system call. */
    if (wanted > queue->alarm_ns && wanted != GPULAP_FOREVER && queue->alarm_ns > gpulap_now_ns())
        return;
    gpulap__alarm_set(queue->alarm, wanted);
    queue->alarm_ns = wanted;
}

void gpulap__wake_at(gpulap_queue *queue, int64_t due_ns)
{
    queue->due_ns = due_ns;
    set_alarm(queue);
}

static void wake_by(gpulap_queue *queue, int64_t due_ns)
{
    if (due_ns < queue->due_ns)
        gpulap__wake_at(queue, due_ns);
}

static int64_t load(const _Atomic int64_t *ns)
{
    return atomic_load_explicit(ns, memory_order_relaxed);
}

void gpulap__wake_if_filling(gpulap_queue *queue)
{
    const struct pool *pool = &queue->pool;
    if (!pool_has_room(pool, pool->capacity / 2 + 1, pool->capacity + 1))
        wake_by(queue, gpulap_now_ns() + DEFAULT_DELAY);
}

void gpulap__wake_for(gpulap_queue *queue, const struct span *span)
{
    int64_t likely_end = span->enqueued_ns + label_shortest_likely_ns(span->label);
    queue->clock_seen_ns = gpulap_now_ns();
    wake_by(queue, within_bounds(queue, likely_end, queue->clock_seen_ns));
    if (queue->longest_sleep_ns > DEFAULT_DELAY)
        gpulap__wake_if_filling(queue);
}

/* Errs on the early side, which costs a few wake-ups, whereas the late side costs delay. */
static int64_t earliest_start(const struct lane *lane, const struct span *span)
{
    bool overlaps_the_last = span->handle < lane->latest_at_end + GPULAP_MAX_CAPACITY;
    return overlaps_the_last ? span->enqueued_ns : max_ns(span->enqueued_ns, lane->last_end_ns);
}

void gpulap__wake_learn(struct lane *lane, const struct span *span, int64_t duration_ns)
{
    lane->last_end_ns = max_ns(lane->last_end_ns, earliest_start(lane, span) + duration_ns);
    lane->last_end_ns = max_ns(lane->last_end_ns, lane->seen_pending_ns);
    lane->latest_at_end = span->latest_at_end;

    struct label *label = span->label;
    int64_t usual = load(&label->usual_ns);
    int64_t scatter = load(&label->scatter_ns);
    int64_t surprise = usual ? duration_ns - usual : 0;
    scatter += (llabs(surprise) - scatter) / LEARNING_SHARE;
    usual = usual ? usual + surprise / LEARNING_SHARE : duration_ns;
    atomic_store_explicit(&label->usual_ns, usual, memory_order_relaxed);
    atomic_store_explicit(&label->scatter_ns, scatter, memory_order_relaxed);
}

void gpulap__wake_was_in_vain(struct wake_cost *cost, int64_t now)
{
    /* Only wake-ups in quick succession are measured, so long spans pay nothing for this. */
    bool is_in_a_run = now - cost->last_wake_ns < DEFAULT_DELAY / 4;
    int64_t cpu_ns = is_in_a_run ? gpulap__thread_cpu_ns() : 0;
    if (cost->last_cpu_ns != 0 && cpu_ns > cost->last_cpu_ns)
        cost->ns += (min_ns(cpu_ns - cost->last_cpu_ns, DEAREST_WAKE) - cost->ns) / LEARNING_SHARE;
    cost->last_wake_ns = now;
    cost->last_cpu_ns = cpu_ns;
}

int64_t gpulap__wake_forecast(const gpulap_queue *queue, struct lane *lane, int64_t now)
{
    lane->seen_pending_ns = now;
    const struct fifo_entry *entry = lane->entries.head;
    while (entry && !entry->is_span)
        entry = entry->next;
    if (!entry)
        return GPULAP_FOREVER;

    const struct span *span = (const struct span *)entry;
    int64_t likely_end = earliest_start(lane, span) + label_shortest_likely_ns(span->label);
    if (likely_end > now)
        return within_bounds(queue, likely_end, now);
    int64_t overdue = now - max_ns(likely_end, lane->last_end_ns);
    int64_t cost_ns = queue->wake_cost.ns;
    int64_t step =
        clamp_ns(load(&span->label->scatter_ns), FINE_STEP * cost_ns, COARSE_STEP * cost_ns);
    return within_bounds(queue, now + max_ns(step, overdue / OVERDUE_SHARE), now);
}

int gpulap_queue_fd(gpulap_queue *queue)
{
    if (queue_check(queue) != GPULAP_OK)
        return -1;
    queue_lock(queue);
    queue->is_watched = true;
    set_alarm(queue);
    queue_unlock(queue);
    return queue->alarm;
}

int64_t gpulap_queue_next_poll_ns(gpulap_queue *queue)
{
    if (queue_check(queue) != GPULAP_OK)
        return GPULAP_FOREVER;
    queue_lock(queue);
    int64_t due_ns = queue->due_ns;
    queue_unlock(queue);
    return due_ns == GPULAP_FOREVER ? due_ns : max_ns(due_ns - gpulap_now_ns(), 0);
}
