#include "queue/spans.h"

#include "event.h"
#include "queue/timeline.h"
#include "queue/wake.h"
#include "stream.h"

gpulap_status gpulap__span_refuse(gpulap_queue *queue, size_t count)
{
    queue->counters.dropped += count;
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

static gpulap_status record_stop(gpulap_queue *queue, struct span *span, int64_t now)
{
    struct visit visit;
    TRY(gpulap__visit_begin(&visit, queue->member.context));
    gpulap_status status = stream_confirm(&visit, span->stream, span->entry.stream_id);
    if (status == GPULAP_OK)
        status = record(&visit, span->stop, span->stream, now);
    if (status == GPULAP_OK && queue->timeline)
        gpulap__timeline_refresh(queue->timeline, &visit, now);
    gpulap__visit_end(&visit);
    return status;
}

gpulap_status gpulap__span_close(gpulap_queue *queue, gpulap_span *handle, struct label *next_label)
{
    int64_t now = next_label || queue->timeline ? gpulap_now_ns() : 0;
    struct span *next = NULL;
    queue_lock(queue);
    struct span *span = pool_find_open(&queue->pool, *handle);
    if (span) {
        atomic_store_explicit(&span->state, SPAN_BUSY, memory_order_relaxed);
        span->latest_at_end = queue->pool.latest;
        if (next_label && pool_has_room(&queue->pool, 1, 1))
            next = accept(queue, mark_share(span->stop), next_label, now);
    }
    queue_unlock(queue);
    *handle = SPAN_SKIPPED;
    if (!span)
        return fail_stale(queue);

    gpulap_status status = record_stop(queue, span, now);

    queue_lock(queue);
    if (status != GPULAP_OK) {
        span_note_failure(span);
        if (next)
            withdraw(queue, next);
    } else if (next) {
        *handle = hand_out(next, span->stream, span->entry.stream_id, span->tag);
    } else if (next_label) {
        *handle = SPAN_REFUSED;
        status = gpulap__span_refuse(queue, 1);
    }
    queue_submit(queue, span, 0);
    gpulap__wake_for(queue, span);
    queue_unlock(queue);
    return status;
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
