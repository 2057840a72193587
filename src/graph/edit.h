/* Putting marks into a graph. */
#pragma once

#include "graph/graphs.h"

/* One thread's turn at a queue's graphs. */
struct edit {
    struct graphs *graphs;
    struct visit *visit;
};

/* The first for a queue may load the stamps, which waits for the kernels that are running. Needs no
 * end after a failure. */
gpulap_status gpulap__edit_begin(struct edit *edit, gpulap_queue *queue, struct visit *visit);
void gpulap__edit_end(struct edit *edit);

/* For a new plan. */
uint32_t gpulap__edit_new_key(struct edit *edit);

gpulap_status gpulap__edit_add_mark(struct edit *edit, struct plan *plan, const struct link *links,
                                    size_t link_count);
/* Gives the mark a node of its own. */
gpulap_status gpulap__edit_add_stamp(struct edit *edit, struct planned_mark *mark, CUgraph graph,
                                     const CUgraphNode *after, size_t after_count);
gpulap_status gpulap__edit_set_note(struct edit *edit, CUgraphNode stamp, const struct note *note);
/* Gives a node's type and, if it is one of this queue's stamps, its note. If not, the key is 0. */
gpulap_status gpulap__edit_get_note(struct edit *edit, CUgraphNode node, CUgraphNodeType *type,
                                    struct note *note);

/* With the timeline, ties the GPU's clock to the host's, if that is due and harms no open span. */
void gpulap__graphs_anchor(struct graphs *graphs, struct visit *visit);
