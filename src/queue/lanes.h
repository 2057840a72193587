/* The poller's entries, in a FIFO for each stream. A lane that empties is free for any stream, so
 * streams can come and go without our being told. */
#pragma once

#include "queue/pool.h"

struct lane {
    uint64_t stream_id;
    struct fifo entries;
    /* For the forecast. */
    int64_t last_end_ns;       /* The last span delivered ended no earlier than this. */
    int64_t seen_pending_ns;   /* When the first entry was last found unfinished. */
    gpulap_span latest_at_end; /* Of the last span delivered. */
    /* For the timeline. */
    int64_t floor_ns;  /* No further mark may be placed before this. */
    int64_t latest_ns; /* The latest place given; later than the floor only during a replay. */
};

/* So many lanes remember their streams while idle. */
enum {
    LASTING_LANES = 64
};

struct lanes {
    struct fifo unsorted;
    struct lane *items;
    uint32_t count;
    uint32_t cursor;               /* Where a poll starts, so that no stream starves. */
    uint32_t hints[LASTING_LANES]; /* The driver numbers streams in sequence. */
};

/* Moves the unsorted entries to their lanes. Any that find no memory stay for the next time. */
void gpulap__lanes_sort(struct lanes *lanes);
