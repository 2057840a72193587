#include "graph/idle_rings.h"

/* The driver reports a graph's end from a thread of its own, a moment after it is destroyed. */
#define REPORT_PATIENCE (10 * MILLISECOND)

static struct mutex idle_lock;
static LIST_HEAD(, ring) idle;

static bool is_unused(struct ring *ring)
{
    for (struct lifetime *graph; (graph = SLIST_FIRST(&ring->graphs));) {
        if (!gpulap__flag_is_raised(&graph->is_over))
            return false;
        SLIST_REMOVE_HEAD(&ring->graphs, link);
        free(graph);
    }
    return true;
}

/* With the lock held. */
static void forget_dead(void)
{
    for (struct ring *ring = LIST_FIRST(&idle), *next; ring; ring = next) {
        next = LIST_NEXT(ring, link);
        if (ring->is_context_dead && is_unused(ring)) {
            LIST_REMOVE(ring, link);
            gpulap__ring_destroy(ring, NULL);
        }
    }
}

void gpulap__idle_rings_add(struct ring *ring)
{
    lock(&idle_lock, LOCK_IDLE_RINGS);
    LIST_INSERT_HEAD(&idle, ring, link);
    forget_dead();
    unlock(&idle_lock, LOCK_IDLE_RINGS);
}

static struct ring *take(const gpulap_context *context, uint32_t bits, bool *is_any_in_use)
{
    lock(&idle_lock, LOCK_IDLE_RINGS);
    struct ring *ring = LIST_FIRST(&idle);
    for (; ring; ring = LIST_NEXT(ring, link)) {
        if (ring->context_id != context->id || ring->is_context_dead || ring->cursor.bits < bits)
            continue;
        if (is_unused(ring))
            break;
        *is_any_in_use = true;
    }
    if (ring)
        LIST_REMOVE(ring, link);
    unlock(&idle_lock, LOCK_IDLE_RINGS);
    return ring;
}

struct ring *gpulap__idle_rings_take(const gpulap_context *context, uint32_t bits)
{
    struct ring *ring = take(context, bits, &(bool){false});
    while (ring && gpulap__records_next(&ring->cursor, &(struct stamp){0}))
        ;
    return ring;
}

static void free_unused(const gpulap_context *context, struct visit *visit)
{
    int64_t deadline = gpulap_now_ns() + REPORT_PATIENCE;
    for (;;) {
        bool is_any_in_use = false;
        struct ring *ring = take(context, 0, &is_any_in_use);
        if (ring)
            gpulap__ring_destroy(ring, visit);
        else if (is_any_in_use && gpulap_now_ns() < deadline)
            gpulap__nap();
        else
            return;
    }
}

void gpulap__idle_rings_clean_up(gpulap_context *context, struct visit *visit)
{
    if (visit)
        free_unused(context, visit);
    lock(&idle_lock, LOCK_IDLE_RINGS);
    for (struct ring *ring = LIST_FIRST(&idle); ring; ring = LIST_NEXT(ring, link))
        ring->is_context_dead |= !visit && ring->context_id == context->id;
    forget_dead();
    unlock(&idle_lock, LOCK_IDLE_RINGS);
}
