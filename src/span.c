/* The span calls, which go to the queue or, on a capturing stream, into the graph. */
#include "graph/capture.h"
#include "queue/spans.h"
#include "stream.h"

gpulap_status gpulap_span_begin(gpulap_queue *queue, CUstream stream, gpulap_label label,
                                uint64_t tag, gpulap_span *span)
{
    if (span)
        *span = SPAN_SKIPPED;
    if (!queue || !span)
        return fail_null();
    struct label *found;
    TRY(labels_find(&queue->labels, label, &found));
    if (!queue_samples(queue, &found->offered))
        return GPULAP_OK;

    struct visit visit;
    TRY(visit_begin(&visit, queue->member.context));
    bool is_capturing = false;
    gpulap_status status = stream_is_capturing(&visit, &stream, &is_capturing);
    if (status == GPULAP_OK)
        status = is_capturing ? gpulap__capture_open(queue, &visit, stream, found, tag, span)
                              : gpulap__span_open(queue, &visit, stream, found, tag, span);
    visit_end(&visit);
    return status;
}

static gpulap_status close_span(gpulap_queue *queue, gpulap_span *span, struct label *next)
{
    return *span & HANDLE_IN_CAPTURE ? gpulap__capture_close(queue, span, next)
                                     : gpulap__span_close(queue, span, next);
}

gpulap_status gpulap_span_lap(gpulap_queue *queue, gpulap_span *span, gpulap_label label)
{
    TRY(span ? queue_check(queue) : fail_null());
    struct label *next;
    if (labels_find(&queue->labels, label, &next) != GPULAP_OK) {
        /* Left open, the span would run on through the next lap's work. */
        gpulap_span_end(queue, *span);
        *span = SPAN_SKIPPED;
        return fail_label();
    }
    if (*span == SPAN_SKIPPED)
        return GPULAP_OK;
    if (*span != SPAN_REFUSED)
        return close_span(queue, span, next);

    queue_lock(queue);
    gpulap_status status = gpulap__span_refuse(queue, 1);
    queue_unlock(queue);
    return status;
}

gpulap_status gpulap_span_end(gpulap_queue *queue, gpulap_span span)
{
    TRY(queue_check(queue));
    return span == SPAN_SKIPPED || span == SPAN_REFUSED ? GPULAP_OK
                                                        : close_span(queue, &span, NULL);
}

gpulap_status gpulap_span_cancel(gpulap_queue *queue, gpulap_span span)
{
    TRY(queue_check(queue));
    if (span == SPAN_SKIPPED || span == SPAN_REFUSED)
        return GPULAP_OK;
    return span & HANDLE_IN_CAPTURE ? gpulap__capture_cancel(queue, span)
                                    : gpulap__span_cancel(queue, span);
}
