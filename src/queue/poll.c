/* Turning finished spans into results. Nothing here records, creates or destroys an event. */
#include "event.h"
#include "queue/timeline.h"
#include "queue/wake.h"

/* Chained event nodes run at least 1.3 us apart on an H100, however little lies between them. */
#define CHAIN_RESOLUTION 1500
#define FAULT_CHECK_PERIOD (10 * MILLISECOND)

struct poll {
    gpulap_queue *queue;
    struct visit visit;
    bool can_read;
    gpulap_error failure; /* Why not. */
    int64_t now, alarm_ns, due_ns;
    gpulap_result *results;
    size_t capacity, count, failed;
    struct fifo spent;
};

/* A fault strikes the whole context, so one query finds it. After a sleep, with cold caches, that
 * query is a quarter of a wake-up's CPU, so not every poll makes one. */
static gpulap_status confirm(struct poll *poll, const struct mark *mark, gpulap_status status)
{
    int64_t *next_ns = &poll->queue->next_fault_check_ns;
    if (status != GPULAP_NOT_READY || poll->now < *next_ns)
        return status;
    *next_ns = poll->now + FAULT_CHECK_PERIOD;
    return gpulap__event_confirm(&poll->visit, mark->event, status);
}

static gpulap_status place(struct poll *poll, struct lane *lane, struct mark *mark)
{
    struct timeline *timeline = poll->queue->timeline;
    return timeline && !mark->is_placed
               ? gpulap__timeline_place(timeline, &poll->visit, lane, mark, poll->now)
               : GPULAP_OK;
}

static gpulap_status read_mark(struct poll *poll, struct lane *lane, struct mark *mark)
{
    if (mark->previous) {
        int64_t gap_ns = 0;
        gpulap_status status =
            gpulap__event_elapsed(&poll->visit, mark->previous->event, mark->event, &gap_ns);
        mark->is_crowded = gap_ns < CHAIN_RESOLUTION;
        TRY(status);
    }
    return place(poll, lane, mark);
}

static gpulap_status read_span(struct poll *poll, struct lane *lane, struct span *span,
                               gpulap_result *result)
{
    struct mark *start = span->start;
    struct mark *stop = span->stop;
    int64_t duration_ns = 0;
    TRY(confirm(poll, stop,
                gpulap__event_interval(&poll->visit, start->event, stop->event, &duration_ns)));
    TRY(place(poll, lane, start));
    TRY(place(poll, lane, stop));
    gpulap__wake_learn(lane, span, duration_ns);

    result->duration_ns = duration_ns;
    result->flags = span->flags;
    if (start->is_crowded || stop->is_crowded || start == stop)
        result->flags |= GPULAP_RESULT_CROWDED;
    if (poll->queue->timeline) {
        result->began_ns = start->time_ns;
        result->ended_ns = max_ns(start->time_ns, stop->time_ns);
        result->error_ns = max_ns(start->error_ns, stop->error_ns);
    }
    return GPULAP_OK;
}

/* Once the context has ended, on any thread, its events are not touched again. */
static gpulap_status check_readable(const struct poll *poll)
{
    const gpulap_context *context = poll->queue->member.context;
    if (context_has_ended(context))
        return gpulap__context_status(context);
    return poll->can_read ? GPULAP_OK : fail_with(poll->failure);
}

/* False while the span is still running. */
static bool deliver(struct poll *poll, struct lane *lane, struct span *span)
{
    if (atomic_load_explicit(&span->state, memory_order_acquire) != SPAN_ENDED)
        return false;
    gpulap_result result = {
        .label = span->label->id,
        .name = span->label->text,
        .duration_ns = GPULAP_NO_TIME,
        .tag = span->tag,
        .stream_id = span->entry.stream_id,
        .replay = span->replay,
        .enqueued_ns = poll->queue->timeline ? span->enqueued_ns : GPULAP_NO_TIME,
        .began_ns = GPULAP_NO_TIME,
        .ended_ns = GPULAP_NO_TIME,
        .error_ns = GPULAP_NO_TIME,
    };
    if (span->status == GPULAP_OK) {
        gpulap_status status = check_readable(poll);
        if (status == GPULAP_OK)
            status = read_span(poll, lane, span, &result);
        if (status == GPULAP_NOT_READY)
            return false;
        if (status != GPULAP_OK)
            span_note_failure(span);
    }
    if (span->status != GPULAP_OK) {
        result.status = span->status;
        result.cause = span->cause;
        result.cu_result = span->cu_result;
        poll->failed++;
    }
    poll->results[poll->count++] = result;
    return true;
}

/* False while the mark is still to come. If it cannot be read, its spans will say so. */
static bool pass_mark(struct poll *poll, struct lane *lane, struct mark *mark)
{
    return check_readable(poll) != GPULAP_OK ||
           confirm(poll, mark, read_mark(poll, lane, mark)) != GPULAP_NOT_READY;
}

/* Gives the time to look at the lane again. */
static int64_t drain(struct poll *poll, struct lane *lane)
{
    for (struct fifo_entry *entry; (entry = lane->entries.head);) {
        if (poll->count == poll->capacity)
            return poll->now;
        bool is_done = entry->is_span ? deliver(poll, lane, (struct span *)entry)
                                      : pass_mark(poll, lane, (struct mark *)entry);
        if (!is_done)
            return gpulap__wake_forecast(poll->queue, lane, poll->now);
        fifo_push(&poll->spent, fifo_pop(&lane->entries));
    }
    return GPULAP_FOREVER;
}

static void drain_lanes(struct poll *poll)
{
    struct lanes *lanes = &poll->queue->lanes;
    gpulap__lanes_sort(lanes);
    uint32_t index = lanes->cursor;
    for (uint32_t i = 0; i < lanes->count; i++) {
        struct lane *lane = &lanes->items[index];
        index = index + 1 == lanes->count ? 0 : index + 1;
        if (!lane->entries.head)
            continue;
        size_t count_before = poll->count;
        poll->due_ns = min_ns(poll->due_ns, drain(poll, lane));
        if (poll->count != count_before)
            lanes->cursor = index;
    }
}

/* Their owners may never end them now. They fail when read, like the rest. */
static void submit_open_spans(gpulap_queue *queue)
{
    for (uint32_t i = 0; i < queue->pool.spans_touched; i++)
        if (queue->pool.spans[i].state == SPAN_OPEN)
            queue_submit(queue, &queue->pool.spans[i], 0);
}

static bool begin_poll(struct poll *poll, bool has_ended)
{
    gpulap_queue *queue = poll->queue;
    queue_lock(queue);
    bool is_ours = !queue->is_polling;
    if (is_ours) {
        queue->is_polling = true;
        poll->alarm_ns = queue->alarm_ns;
        if (has_ended)
            submit_open_spans(queue);
        fifo_append(&queue->lanes.unsorted, &queue->inbox);
    }
    queue_unlock(queue);
    return is_ours;
}

/* Tells whether the context has ended and nothing is left to deliver. */
static bool end_poll(struct poll *poll, bool had_ended)
{
    gpulap_queue *queue = poll->queue;
    queue_lock(queue);
    pool_drop_entries(&queue->pool, &poll->spent);
    queue->counters.delivered += poll->count;
    queue->counters.failed += poll->failed;
    queue->is_polling = false;

    /* Whatever came up meanwhile left the waking to us. */
    if (queue->inbox.head || queue->lanes.unsorted.head)
        poll->due_ns = min_ns(poll->due_ns, poll->now + queue->shortest_sleep_ns);
    if (!had_ended && context_has_ended(queue->member.context))
        poll->due_ns = poll->now;
    /* A span whose begin is still in the driver is in no list yet. */
    if (had_ended && queue_pending(queue) > 0)
        poll->due_ns = min_ns(poll->due_ns, poll->now + DEFAULT_DELAY);
    gpulap__wake_at(queue, poll->due_ns);
    if (poll->due_ns != GPULAP_FOREVER && queue->longest_sleep_ns > DEFAULT_DELAY)
        gpulap__wake_if_filling(queue);
    queue_unlock(queue);
    return had_ended && poll->due_ns == GPULAP_FOREVER;
}

gpulap_status gpulap_queue_poll(gpulap_queue *queue, gpulap_result *results, size_t capacity,
                                size_t *count)
{
    if (count)
        *count = 0;
    if (!results || !count)
        return fail_null();
    if (capacity == 0)
        return fail_argument("capacity is 0; pass room for at least one result.");
    TRY(queue_check(queue));

    gpulap_context *context = queue->member.context;
    struct poll poll = {
        .queue = queue, .due_ns = GPULAP_FOREVER, .results = results, .capacity = capacity};
    poll.can_read = visit_begin(&poll.visit, context) == GPULAP_OK;
    if (!poll.can_read)
        poll.failure = *gpulap_last_error();
    bool had_ended = context_has_ended(context);
    bool is_ours = begin_poll(&poll, had_ended);
    if (is_ours) {
        if (queue->timeline && poll.can_read)
            gpulap__timeline_watch(queue->timeline, &poll.visit);
        poll.now = gpulap_now_ns();
        drain_lanes(&poll);
        /* Each ring of the alarm counts once, however often a busy loop polls. */
        if (poll.count == 0 && poll.alarm_ns <= poll.now &&
            poll.alarm_ns > queue->wake_cost.last_wake_ns)
            gpulap__wake_was_in_vain(&queue->wake_cost, poll.now);
    }
    if (poll.can_read)
        visit_end(&poll.visit);
    bool is_over = is_ours && end_poll(&poll, had_ended);

    *count = poll.count;
    if (poll.count > 0)
        return GPULAP_OK;
    return is_over ? gpulap__context_status(context) : GPULAP_NOT_READY;
}
