/* Rings that no queue has, for the next queue on their CUcontext. So a program that makes queue
 * after queue has only as many rings as it has had queues at once. None of this calls the driver.
 */
#pragma once

#include "graph/ring.h"

void gpulap__idle_rings_add(struct ring *ring);
/* One of at least this size, or NULL. Its earlier queues' graphs may still write to it. */
struct ring *gpulap__idle_rings_take(const gpulap_context *context, uint32_t size);
