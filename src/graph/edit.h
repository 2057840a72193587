/* Putting marks into a graph. */
#pragma once

#include "graph/graphs.h"

/* One thread's turn at a queue's graphs. */
struct edit {
    struct graphs *graphs;
    struct visit *visit;
};

/* The first for a queue loads the stamps, which waits for the kernels that are running. Needs no
 * end after a failure. */
gpulap_status gpulap__edit_begin(struct edit *edit, gpulap_queue *queue, struct visit *visit);
void gpulap__edit_end(struct edit *edit);

/* A new plan, which lives for as long as the graph and all that is made from it. */
gpulap_status gpulap__edit_add_plan(struct edit *edit, CUgraph graph, uint64_t capture_id,
                                    struct plan **plan);

/* Adds the node for a mark of the plan. */
gpulap_status gpulap__edit_add_stamp(struct edit *edit, const struct plan *plan, uint32_t mark,
                                     CUgraph graph, const CUgraphNode *after, size_t after_count,
                                     CUgraphNode *node);
/* Makes an existing stamp stand for a mark, at which `extra_spans` more are about to end. */
gpulap_status gpulap__edit_set_stamp(struct edit *edit, const struct plan *plan, uint32_t mark,
                                     uint32_t extra_spans, CUgraphNode node);
/* Gives a node's type and, if it is one of this queue's stamps, its mark; else no plan. */
gpulap_status gpulap__edit_find_mark(struct edit *edit, CUgraphNode node, CUgraphNodeType *type,
                                     struct slot *slot);

/* With the timeline, ties the GPU's clock to the host's, if that is due and harms no open span. */
void gpulap__graphs_anchor(struct graphs *graphs, struct visit *visit);
