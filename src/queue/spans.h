/* Spans on streams that are not capturing. */
#pragma once

#include "queue/queue.h"

/* `stream` is resolved, and not capturing. */
gpulap_status gpulap__span_open(gpulap_queue *queue, struct visit *visit, CUstream stream,
                                struct label *label, uint64_t tag, gpulap_span *handle);
/* Ends `handle` and, given a label, leaves the next lap in it. */
gpulap_status gpulap__span_close(gpulap_queue *queue, gpulap_span *handle, struct label *next);
gpulap_status gpulap__span_cancel(gpulap_queue *queue, gpulap_span handle);

/* Counts spans that found no room. Needs the queue's lock. */
gpulap_status gpulap__span_refuse(gpulap_queue *queue, size_t count);
