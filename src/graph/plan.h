/* A plan is the spans that a queue has put into one CUgraph.
 *
 * An event node in line with the work would delay it by 2 us. So a mark hangs beside the work: it
 * waits for the nodes before its point, nothing waits for it, and no edge of the graph changes. It
 * also waits for the previous mark, since on a chain marks keep far better time than as leaves. */
#pragma once

#include "queue/queue.h"

#include <gpulap/graph.h>

#define NO_MARK UINT32_MAX

struct planned_mark {
    CUgraphNode node;
    uint32_t previous;
    bool is_near_launch; /* Its point is the start of the graph, or it is next after that. */
    bool is_root;
    bool has_next;
};

struct planned_span {
    struct label *label;
    uint64_t tag;
    uint32_t start, stop; /* The stop is NO_MARK while the span is open. */
    uint32_t ending;      /* How many of the plan's spans ended before it. */
    uint32_t branch;      /* In a capture: the index of its stream. */
    bool is_cancelled, has_had_its_end;
    bool is_overlapped; /* By the next to end. */
};

/* A stream in a capture, where its id cannot be asked for. */
struct branch {
    CUstream stream;
    pthread_t thread; /* Tells per-thread streams apart. */
    uint32_t last_mark;
};

struct plan {
    TAILQ_ENTRY(plan) link;
    CUgraph graph;
    uint32_t serial;
    uint64_t capture_id; /* 0 outside a capture. */
    bool times_all_nodes;
    bool is_branched;
    CUevent scratch;
    uint64_t fingerprint; /* Of all its marks. */
    void *marks_by_point;
    struct planned_mark *marks;
    struct planned_span *spans;
    struct branch *branches;
    uint32_t mark_count, span_count, branch_count, ended_count, cancelled_count;
    uint32_t refused_count; /* Call sites ignore statuses, so gpulap_graph_create tells of these. */
};

/* The driver does not say when a graph dies, so only the latest plans are kept. */
struct plans {
    pthread_mutex_t lock; /* Held across driver calls, and so never taken by a poll. */
    TAILQ_HEAD(plan_list, plan) newest_first;
    uint32_t count, last_serial;
    /* What this queue's marks record when nobody is timing them, and so also how they are known. It
     * is left for the CUcontext to free: a graph whose event is destroyed crashes the driver. */
    CUevent scratch;
};

struct plans *gpulap__plans_new(uint64_t seed);
void gpulap__plans_free(struct plans *plans);

/* The rest needs the lock, and a prepared visit. */

/* Gives NULL if the graph has no plan. */
gpulap_status gpulap__plan_find(struct plans *plans, struct visit *visit, CUgraph graph,
                                struct plan **plan);
gpulap_status gpulap__plan_find_or_make(struct plans *plans, struct visit *visit, CUgraph graph,
                                        struct plan **plan);

/* Gives the mark at the point just after all of `after`; if new, it is chained to `previous`. */
gpulap_status gpulap__plan_mark(struct plan *plan, struct visit *visit, const CUgraphNode *after,
                                size_t after_count, uint32_t previous, uint32_t *mark);
gpulap_status gpulap__plan_add_span(struct plan *plan, struct planned_span span);

/* Refuses more spans than one replay could ever put into the queue. */
gpulap_status gpulap__plan_check_room(const gpulap_queue *queue, size_t spans, size_t marks);
