#include "queue/spans.h"

#include "event.h"
#include "queue/timeline.h"
#include "queue/wake.h"
#include "stream.h"

gpulap_status gpulap__span_refuse(gpulap_queue *queue, size_t count)
{
    queue->counters.dropped += count;
    if (queue->timeline)
        gpulap__wake_if_filling(queue);
    return fail(GPULAP_QUEUE_FULL);
}

/* With the lock held. The stop mark is taken now, so that ending never runs short. */
static struct span *accept(gpulap_queue *queue, struct mark *start, struct label *label,
                           int64_t now)
{
    struct pool *pool = &queue->pool;
    struct span *span = pool_take_span(pool, start, pool_take_mark(pool), SPAN_BUSY);
    span->label = label;
    span->enqueued_ns = now;
    queue->counters.begun++;
    return span;
}

/* With the lock held. */
static void withdraw(gpulap_queue *queue, struct span *span)
{
    pool_drop_span(&queue->pool, span);
    queue->counters.cancelled++;
}

static gpulap_span hand_out(struct span *span, CUstream stream, uint64_t stream_id, uint64_t tag)
{
    gpulap_span handle = span->handle;
    span->stream = stream;
    span->entry.stream_id = stream_id;
    span->tag = tag;
    atomic_store_explicit(&span->state, SPAN_OPEN, memory_order_release);
    return handle;
}

static gpulap_status record(struct visit *visit, struct mark *mark, CUstream stream, int64_t now)
{
    if (!mark->event)
        TRY(gpulap__event_create(visit, CU_EVENT_DEFAULT, &mark->event));
    mark->time_ns = now;
    return gpulap__event_record(visit, mark->event, stream);
}

gpulap_status gpulap__span_open(gpulap_queue *queue, struct visit *visit, CUstream stream,
                                struct label *label, uint64_t tag, gpulap_span *handle)
{
    uint64_t stream_id;
    TRY(stream_get_id(visit, stream, &stream_id));
    int64_t now = gpulap_now_ns();
    if (queue->timeline)
        now = gpulap__timeline_refresh(queue->timeline, visit, now);

    queue_lock(queue);
    if (!pool_has_room(&queue->pool, 1, 2)) {
        gpulap_status status = gpulap__span_refuse(queue, 1);
        queue_unlock(queue);
        *handle = SPAN_REFUSED;
        return status;
    }
    struct span *span = accept(queue, pool_take_mark(&queue->pool), label, now);
    queue_unlock(queue);

    gpulap_status status = record(visit, span->start, stream, now);
    if (status != GPULAP_OK) {
        queue_lock(queue);
        withdraw(queue, span);
        queue_unlock(queue);
        return status;
    }
    if (queue->timeline) {
        /* Placed in its turn, and not when its span ends, or inner spans might not lie inside. */
        queue_lock(queue);
        span->start->entry.stream_id = stream_id;
        fifo_push(&queue->inbox, &mark_share(span->start)->entry);
        queue_unlock(queue);
    }
    *handle = hand_out(span, stream, stream_id, tag);
    return GPULAP_OK;
}

/* When a context ends its open spans are delivered, and that is then the thing to say. */
static gpulap_status fail_stale(const gpulap_queue *queue)
{
    TRY(gpulap__context_status(queue->member.context));
    return fail_because(GPULAP_INVALID_HANDLE, GPULAP_CAUSE_STALE_SPAN);
}

/* A span that is being ended, and what is left to do once its mark is recorded. */
struct closing {
    struct span *span;
    struct span *next; /* The lap that follows, if there was room. */
    bool must_wake;
};

/* The span goes to the inbox now, and the poller holds back at it while it is busy. That spares
 * most spans a second turn of the lock. */
static struct closing claim(gpulap_queue *queue, gpulap_span handle, struct label *next_label,
                            int64_t now)
{
    queue_lock(queue);
    struct span *span = pool_find_open(&queue->pool, handle);
    struct closing closing = {.span = span};
    if (span) {
        atomic_store_explicit(&span->state, SPAN_BUSY, memory_order_relaxed);
        span->latest_at_end = queue->pool.latest;
        fifo_push(&queue->inbox, &span->entry);
        if (next_label && pool_has_room(&queue->pool, 1, 1))
            closing.next =
                accept(queue, mark_share(span->stop), next_label, max_ns(now, span->enqueued_ns));
        else if (next_label)
            queue->counters.dropped++;
        closing.must_wake = wake_may_be_needed(queue, span);
    }
    queue_unlock(queue);
    return closing;
}

static gpulap_status record_stop(gpulap_queue *queue, struct visit *visit, struct span *span,
                                 int64_t now)
{
    TRY(stream_confirm(visit, span->stream, span->entry.stream_id));
    TRY(record(visit, span->stop, span->stream, now));
    if (queue->timeline)
        gpulap__timeline_refresh(queue->timeline, visit, now);
    return GPULAP_OK;
}

/* Setting the alarm takes microseconds, so it comes after the record and not inside the span. */
static void finish(gpulap_queue *queue, struct closing closing, gpulap_status status)
{
    if (status != GPULAP_OK)
        span_note_failure(closing.span);
    if (status != GPULAP_OK || closing.must_wake) {
        queue_lock(queue);
        if (status != GPULAP_OK && closing.next)
            withdraw(queue, closing.next);
        gpulap__wake_for(queue, closing.span);
        queue_unlock(queue);
    }
    span_set_ended(closing.span, 0);
}

gpulap_status gpulap__span_close(gpulap_queue *queue, gpulap_span *handle, struct label *next_label)
{
    /* Only the timeline needs this exact: a lap's forecast goes by the end of the one before. */
    int64_t now = queue->timeline ? gpulap_now_ns() : next_label ? gpulap__coarse_now_ns() : 0;
    struct visit visit;
    gpulap_status status = visit_begin(&visit, queue->member.context);
    struct closing closing = claim(queue, *handle, next_label, now);
    struct span *span = closing.span;
    if (status == GPULAP_OK) {
        if (span)
            status = record_stop(queue, &visit, span, now);
        visit_end(&visit);
    }
    *handle = SPAN_SKIPPED;
    if (!span)
        return fail_stale(queue);

    if (status == GPULAP_OK && next_label)
        *handle = closing.next
                      ? hand_out(closing.next, span->stream, span->entry.stream_id, span->tag)
                      : SPAN_REFUSED;
    finish(queue, closing, status);
    return *handle == SPAN_REFUSED ? fail(GPULAP_QUEUE_FULL) : status;
}

gpulap_status gpulap__span_cancel(gpulap_queue *queue, gpulap_span handle)
{
    queue_lock(queue);
    struct span *span = pool_find_open(&queue->pool, handle);
    if (span) {
        withdraw(queue, span);
        if (queue->timeline) /* Its first mark waits to be placed, and only a poll frees it. */
            gpulap__wake_if_filling(queue);
    }
    queue_unlock(queue);
    return span ? GPULAP_OK : fail_stale(queue);
}
