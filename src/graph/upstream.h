#pragma once

#include "graph/edit.h"

struct links {
    struct link *items; /* For `free`, even after a failure. */
    uint32_t count;
    bool has_unmarked_path; /* One leads back to the start of the graph, and meets no mark. */
};

/* Walks back from a point in a capture, just after `nodes`, to the plan's nearest marks. */
gpulap_status gpulap__links_upstream(struct edit *edit, const struct plan *plan,
                                     const CUgraphNode *nodes, size_t count, struct links *links);
