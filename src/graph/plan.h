/* A plan is the marks and spans that one capture, or one gpulap_graph_time_nodes, put into a graph.
 * It serves all of that graph's clones and executables. Nothing here calls the driver. */
#pragma once

#include "queue/labels.h"

#include <sys/queue.h>

#define NONE UINT32_MAX

/* From a mark back to one that comes before it, with no other mark between. */
struct link {
    uint32_t mark;
    bool has_work;         /* Any node lies between. */
    bool has_branches;     /* So do forks or joins. */
    bool has_graph;        /* So does a child graph or a conditional node, which may hold marks. */
    bool cuts_overlap;     /* A kernel between would overlap the one before that mark. */
    uint32_t usual_id_gap; /* See pairing.h. */
};

struct planned_mark {
    uint32_t slot;
    uint32_t first_link, link_count;                /* A mark with no links is a root. */
    uint32_t first_span, last_span, span_count;     /* Those that end here, inner ones first. */
    uint32_t reached_from_stop, reached_from_start; /* The last search that found it. */
    uint64_t runs; /* So far as they have been seen, in all executables. */
    struct site *sites;
    uint32_t site_count;
};

struct planned_span {
    struct label *label, *parent;
    uint64_t tag;
    uint32_t start, stop;
    uint32_t next;  /* That ends at the same mark. */
    uint32_t begun; /* How many were begun before it in the capture; NONE for a node's. */
};

/* One that was begun in the capture, and has not ended. */
struct open_span {
    gpulap_span handle;
    CUstream stream;
    uintptr_t thread; /* Tells per-thread streams apart. */
    struct planned_span span;
};

struct plan {
    uint64_t capture_id; /* 0 if it is from gpulap_graph_time_nodes. First, to serve as a key. */
    uint32_t key;
    /* A mark's links only lead to marks before it in the array. */
    struct planned_mark *marks;
    struct link *links;
    struct planned_span *spans; /* In the order in which they ended. */
    struct open_span *open_spans;
    uint32_t mark_count, link_count, span_count, open_count, begun_count, searches;
    bool is_branched, times_all_nodes;

    /* Positions in the ring. */
    uint64_t made_at, last_read, last_written;
    bool has_forgotten_sites;
    struct lifetime *lifetime;
    TAILQ_ENTRY(plan) by_use, by_check;
};

gpulap_status gpulap__plan_add_mark(struct plan *plan, uint32_t slot, const struct link *links,
                                    uint32_t link_count);
void gpulap__plan_remove_last_mark(struct plan *plan);
/* Also makes it the parent of the spans inside it that have none. */
gpulap_status gpulap__plan_add_span(struct plan *plan, struct planned_span span);
/* Leaves marks that give no results. */
void gpulap__plan_remove_spans(struct plan *plan);
void gpulap__plan_free(struct plan *plan);

static inline struct link *links_of(const struct plan *plan, const struct planned_mark *mark)
{
    return mark->link_count ? plan->links + mark->first_link : NULL;
}
