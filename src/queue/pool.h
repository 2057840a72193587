/* A queue's fixed stock of spans and marks. Every function here needs the queue's lock. */
#pragma once

#include "driver.h"
#include "queue/labels.h"

/* What producers hand to the poller: an ended span, or a mark that must be read in its turn. */
struct fifo_entry {
    struct fifo_entry *next;
    uint64_t stream_id;
    bool is_span;
};

struct fifo {
    struct fifo_entry *head, *tail;
};

/* One record of an event. A lap's two spans share a mark, and so do spans that meet in a graph. */
struct mark {
    struct fifo_entry entry;
    CUevent event;         /* Created at first use, and kept. */
    struct mark *previous; /* In a graph, the mark that this one waits for. */
    int64_t time_ns;       /* Its place on the host clock; until then, the earliest it can be. */
    int64_t error_ns;
    uint32_t references;
    enum __attribute__((packed)) {
        ON_STREAM,
        OPENS_REPLAY,
        IN_REPLAY
    } origin;
    bool is_placed;
    bool is_crowded;
    /* An executable has its event. Destroyed then, it could be recorded as another's. */
    bool is_lent;
};

enum __attribute__((packed)) span_state {
    SPAN_FREE,
    SPAN_RESERVED, /* For a replay that is not launched yet. */
    SPAN_BUSY,     /* A thread is recording one of its marks. */
    SPAN_OPEN,
    SPAN_ENDED,
};

struct span {
    struct fifo_entry entry;
    gpulap_span handle;
    gpulap_span latest_at_end; /* The newest handle when it ended: older spans overlapped it. */
    struct mark *start, *stop;
    struct label *label;
    uint64_t tag;
    int64_t enqueued_ns;
    union {
        CUstream stream; /* Until it has ended. */
        uint64_t replay; /* From then on. */
    };
    int32_t cu_result;
    _Atomic enum span_state state;
    uint8_t status, cause, flags;
};

_Static_assert(sizeof(struct span) + 2 * sizeof(struct mark) <= 224, "the documented memory use");

/* A handle is a serial number above a slot's index, so a stale one matches nothing. */
enum {
    SPAN_SKIPPED = 0,
    SPAN_REFUSED = 1
};
#define HANDLE_IN_POOL (UINT64_C(1) << 62)
#define HANDLE_IN_CAPTURE (UINT64_C(1) << 63)

struct pool {
    struct span *spans;
    struct mark *marks;
    uint32_t capacity;                     /* Of spans. There are two marks for each. */
    uint32_t spans_spare, marks_spare;     /* Not in use. */
    uint32_t spans_touched, marks_touched; /* Ever used. The rest takes no physical memory. */
    struct fifo_entry *free_spans, *free_marks;
    gpulap_span latest; /* The newest handle, less its index. */
};

static inline void fifo_push(struct fifo *fifo, struct fifo_entry *entry)
{
    entry->next = NULL;
    *(fifo->head ? &fifo->tail->next : &fifo->head) = entry;
    fifo->tail = entry;
}

static inline struct fifo_entry *fifo_pop(struct fifo *fifo)
{
    struct fifo_entry *entry = fifo->head;
    fifo->head = entry->next;
    return entry;
}

/* Moves all of `from` to the end of `to`. */
static inline void fifo_append(struct fifo *to, struct fifo *from)
{
    if (!from->head)
        return;
    *(to->head ? &to->tail->next : &to->head) = from->head;
    to->tail = from->tail;
    from->head = NULL;
}

static inline bool pool_has_room(const struct pool *pool, size_t spans, size_t marks)
{
    return pool->spans_spare >= spans && pool->marks_spare >= marks;
}

static inline struct mark *pool_take_mark(struct pool *pool)
{
    struct mark *mark = (struct mark *)pool->free_marks;
    if (mark)
        pool->free_marks = mark->entry.next;
    else
        mark = &pool->marks[pool->marks_touched++];
    pool->marks_spare--;
    *mark = (struct mark){.event = mark->event, .references = 1};
    return mark;
}

static inline struct mark *mark_share(struct mark *mark)
{
    mark->references++;
    return mark;
}

static inline void pool_drop_mark(struct pool *pool, struct mark *mark)
{
    if (--mark->references == 0) {
        mark->entry.next = pool->free_marks;
        pool->free_marks = &mark->entry;
        pool->marks_spare++;
    }
}

/* Takes over one reference to each mark. */
static inline struct span *pool_take_span(struct pool *pool, struct mark *start, struct mark *stop,
                                          enum span_state state)
{
    struct span *span = (struct span *)pool->free_spans;
    if (span)
        pool->free_spans = span->entry.next;
    else
        span = &pool->spans[pool->spans_touched++];
    pool->spans_spare--;
    pool->latest = (pool->latest + GPULAP_MAX_CAPACITY) % HANDLE_IN_POOL | HANDLE_IN_POOL;
    span->handle = pool->latest + (uint64_t)(span - pool->spans);
    span->entry.is_span = true;
    span->start = start;
    span->stop = stop;
    span->status = span->flags = 0;
    atomic_store_explicit(&span->state, state, memory_order_relaxed);
    return span;
}

static inline void pool_drop_span(struct pool *pool, struct span *span)
{
    pool_drop_mark(pool, span->stop);
    pool_drop_mark(pool, span->start);
    atomic_store_explicit(&span->state, SPAN_FREE, memory_order_relaxed);
    span->entry.next = pool->free_spans;
    pool->free_spans = &span->entry;
    pool->spans_spare++;
}

static inline void pool_drop_entries(struct pool *pool, struct fifo *entries)
{
    while (entries->head) {
        struct fifo_entry *entry = fifo_pop(entries);
        if (entry->is_span) {
            pool_drop_span(pool, (struct span *)entry);
            continue;
        }
        struct mark *mark = (struct mark *)entry;
        if (mark->previous)
            pool_drop_mark(pool, mark->previous);
        pool_drop_mark(pool, mark);
    }
}

static inline struct span *pool_find_open(const struct pool *pool, gpulap_span handle)
{
    uint64_t index = handle % GPULAP_MAX_CAPACITY;
    if (index >= pool->spans_touched)
        return NULL;
    struct span *span = &pool->spans[index];
    return span->state == SPAN_OPEN && span->handle == handle ? span : NULL;
}
