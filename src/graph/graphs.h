/* All that a queue keeps for its marked graphs. It is made at the first span in a graph. */
#pragma once

#include "graph/launches.h"
#include "graph/pairing.h"
#include "graph/plans.h"
#include "graph/stamp_clock.h"

struct graphs {
    struct source source;
    gpulap_queue *queue;
    struct mutex edit_lock;    /* LOCK_GRAPH_EDITS: for putting marks into graphs. */
    struct ring *_Atomic ring; /* NULL until it is ready, and after the release. */
    CUevent event;             /* For calibrating, and then for asking whether the device failed. */
    atomic_bool has_plans;

    struct mutex lock; /* LOCK_PLANS: for the rest, and the ring's cursor. */
    struct plans plans;
    struct launches launches;
    struct stamp_clock clock;
    /* The stamp whose spans are being committed, which can take several polls. */
    struct plan *plan;
    struct site *site;
    uint32_t next_span;
    uint64_t last_lost_accounted;
    int64_t next_sweep_ns;
};

static inline struct graphs *graphs_of(const gpulap_queue *queue)
{
    return (struct graphs *)queue->source;
}

static inline void graphs_lock(struct graphs *graphs)
{
    lock(&graphs->lock, LOCK_PLANS);
}

static inline void graphs_unlock(struct graphs *graphs)
{
    unlock(&graphs->lock, LOCK_PLANS);
}
