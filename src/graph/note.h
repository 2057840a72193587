/* What a stamp says of its mark. */
#pragma once

#include "core/util.h"
#include "graph/stamp.h"

#define NONE UINT32_MAX

/* As many as fit a stamp's values together. */
enum {
    MOST_LINKS = 22,
    MOST_ENDING_SPANS = 8,
    MOST_FOLLOWERS = 2047,
    MOST_MARKS = 1 << 22 /* With one key. */
};

/* From a mark back to one that comes before it, with no other mark between. */
struct link {
    uint32_t mark;
    bool has_work;     /* Any node lies between. */
    bool has_branches; /* So do forks or joins. */
    bool has_graph;    /* So does a child graph or a conditional node, which may hold marks. */
    bool cuts_overlap; /* A kernel between would overlap the one before that mark. */
};

struct noted_span {
    uint64_t tag;
    gpulap_label label, parent; /* The parent may be 0. */
    uint32_t start;
};

struct note {
    uint32_t key;     /* Of the capture, or the gpulap_graph_time_nodes call, that made the mark. */
    uint32_t mark;    /* Its number there. Links and spans only lead to lower ones. */
    uint32_t tie;     /* Which gpulap_graph its executable has, or 0. */
    uint32_t counter; /* For a root, which is a mark with no links. */
    uint32_t follower_count; /* Of marks that link to it; MOST_FOLLOWERS if there are more. */
    bool is_launch;   /* It is on a stream, just ahead of the launch whose id is in `mark`. */
    bool is_branched; /* The marks up to this one do not form a single line. */
    bool lacks_links; /* It has more than fit. */
    bool joins_unmarked_path; /* Work with no mark before it leads here too. */
    bool times_all_nodes;
    uint32_t link_count, span_count;
    struct link links[MOST_LINKS];
    struct noted_span spans[MOST_ENDING_SPANS]; /* Those that end here, inner ones first. */
};

/* Fills in all but the ring. */
void gpulap__note_write(const struct note *note, struct stamp_arguments *arguments);
/* How many values a stamp has, given at least this many of them. */
enum {
    FEWEST_VALUES = VALUE_NOTE + 2
};
uint32_t gpulap__note_value_count(const uint64_t *values);
void gpulap__note_read(const uint64_t *values, struct note *note);
