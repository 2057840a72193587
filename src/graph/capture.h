/* Spans on capturing streams. They take no room in the queue until a replay. */
#pragma once

#include "queue/queue.h"

/* As their namesakes in queue/spans.h, for a capturing stream. */
gpulap_status gpulap__capture_open(gpulap_queue *queue, struct visit *visit, CUstream stream,
                                   struct label *label, uint64_t tag, gpulap_span *handle);
gpulap_status gpulap__capture_close(gpulap_queue *queue, gpulap_span *handle, struct label *next);
gpulap_status gpulap__capture_cancel(gpulap_queue *queue, gpulap_span handle);
