/* A queue's plans, from when they are made until their graphs are gone and their stamps read. The
 * functions need LOCK_PLANS. */
#pragma once

#include "graph/plan.h"
#include "graph/ring.h"

/* A stamp names its mark by a slot. */
struct slot {
    struct plan *plan; /* NULL while it is free. */
    uint32_t mark;     /* While it is free, the next free one. */
};

struct plans {
    TAILQ_HEAD(, plan) by_use;   /* The latest to be read first. */
    TAILQ_HEAD(, plan) by_check; /* The next to be checked for its end first. */
    void *by_capture;
    struct slot *slots;
    uint32_t slot_count, first_free_slot;
    struct cursor scout; /* Runs ahead of the ring's own, to see whose stamps are unread. */
};

void gpulap__plans_init(struct plans *plans);
/* Hands the lifetimes of graphs that may be alive to the ring. */
void gpulap__plans_leave_ring(struct plans *plans, struct ring *ring);
void gpulap__plans_free(struct plans *plans);

/* The plan's lifetime is for the caller to give to a graph, or else to end. */
gpulap_status gpulap__plans_add(struct plans *plans, const struct ring *ring, struct plan **plan);
gpulap_status gpulap__plans_set_capture(struct plans *plans, struct plan *plan,
                                        uint64_t capture_id);
struct plan *gpulap__plans_find(const struct plans *plans, uint64_t capture_id);
/* Frees a few plans that are over, but not `in_use`. Needs a visit, since it reads the ring. Gives
 * the number of their spans that were never ended. */
uint64_t gpulap__plans_sweep(struct plans *plans, const struct ring *ring,
                             const struct plan *in_use);

gpulap_status gpulap__plans_add_mark(struct plans *plans, struct plan *plan,
                                     const struct link *links, uint32_t link_count);
void gpulap__plans_remove_last_mark(struct plans *plans, struct plan *plan);

static inline struct slot plans_slot(const struct plans *plans, uint32_t slot)
{
    return slot < plans->slot_count ? plans->slots[slot] : (struct slot){0};
}
