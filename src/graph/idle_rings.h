/* Rings that no queue has. Graphs go on writing to a ring for as long as they live, and freeing one
 * waits for the GPU. So a queue's ring is left here, for the next queue on that CUcontext or for a
 * detach. One that a graph still uses then is left to the CUcontext. */
#pragma once

#include "graph/ring.h"

/* Makes no driver call. */
void gpulap__idle_rings_add(struct ring *ring);
/* One of at least this size that no graph uses, or NULL. */
struct ring *gpulap__idle_rings_take(const gpulap_context *context, uint32_t bits);
/* As a context's `clean_up`. */
void gpulap__idle_rings_clean_up(gpulap_context *context, struct visit *visit);
