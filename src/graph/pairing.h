/* Which earlier stamps a stamp belongs with, and when it would have come in the unmarked graph.
 * Nothing here calls the driver.
 *
 * Executables of one graph have the same marks, and may run at once. What tells them apart is
 * %gridid: the driver gives each kernel of each executable its own for good, in a block that rises
 * along the edges. So a mark has a site for each of its grid ids, and a stamp follows the site of
 * the earlier mark whose id is nearest below its own. */
#pragma once

#include "graph/plan.h"
#include "graph/records.h"

/* One mark in one executable, as of its latest stamp. */
struct site {
    uint32_t grid_id;
    bool is_paired; /* So is every mark before it in this replay. If not, the rest means nothing. */
    uint64_t position;
    int64_t entered_ns;
    int64_t cost_ns;  /* Of this stamp. */
    int64_t delay_ns; /* What the marks before it in this replay have cost it. */
    int64_t doubt_ns; /* Grows wherever that is not known exactly. */
    uint32_t cuts;    /* Likewise, wherever kernels were kept from overlapping. */
    /* For a plan's last mark: what its runs have cost a graph around it, since this position. */
    int64_t unclaimed_ns;
    uint64_t unclaimed_since;

    /* The caller sets these at a root, and later sites inherit them. */
    struct replay {
        uint64_t number;
        uint32_t launch; /* The id of a launch that we were told of, or 0. */
        bool is_sampled;
    } replay;
    /* For the timeline: inherited as the earliest that it can be, and then set by the caller. */
    int64_t host_ns, error_ns;
};

struct ring_facts {
    int64_t cost_ns;    /* As in a ring. */
    uint64_t last_lost; /* As in a cursor. */
};

/* NULL without memory. The plan must be the first by use. A root's replay number is set to the
 * number of its run. */
struct site *gpulap__pair(struct plan *plan, uint32_t mark, const struct stamp *stamp,
                          struct ring_facts ring);

/* For a span that ends at a paired site. */
struct span_time {
    const struct site *start;
    int64_t duration_ns;
    uint32_t flags;
};

struct span_time gpulap__span_time(const struct plan *plan, const struct planned_span *span,
                                   const struct site *stop);
