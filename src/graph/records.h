/* Reading a ring of stamps in order, while the GPU writes to it and may overtake the reader. */
#pragma once

#include "core/util.h"
#include "graph/stamp.h"

struct stamp {
    uint64_t position; /* From 1. */
    int64_t entered_ns, inside_ns;
    uint32_t slot, tie, run, grid_id;
    uint32_t spans_ended; /* At this stamp, and at those lost just before it. */
};

struct cursor {
    const struct record *records;
    uint32_t bits;
    uint64_t position;      /* Of the last stamp that was read or lost. */
    uint64_t last_lost;     /* The position of the last one lost, or 0. */
    uint32_t spans_ended;   /* At all stamps so far. It wraps. */
    int64_t latest_time_ns; /* A record holds only the clock's low bits. */
};

/* Makes memory look like a ring in which nothing has been written. */
struct cursor gpulap__records_start(void *memory, uint32_t bits);
/* False if the next stamp has not arrived. */
bool gpulap__records_next(struct cursor *cursor, struct stamp *stamp);

static inline bool records_have_more(struct cursor cursor)
{
    return gpulap__records_next(&cursor, &(struct stamp){0});
}

/* The GPU's clock as the cursor counts it, given at least the low 56 bits. */
static inline int64_t records_time_ns(const struct cursor *cursor, uint64_t clock)
{
    return cursor->latest_time_ns +
           (int64_t)((clock - (uint64_t)cursor->latest_time_ns) << 8) / 256;
}
