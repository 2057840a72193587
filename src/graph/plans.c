#include "graph/plans.h"

#include <search.h>

void gpulap__plans_init(struct plans *plans)
{
    *plans = (struct plans){.first_free_slot = NONE};
    TAILQ_INIT(&plans->by_use);
    TAILQ_INIT(&plans->by_check);
}

static int compare_captures(const void *a, const void *b)
{
    uint64_t left = *(const uint64_t *)a;
    uint64_t right = *(const uint64_t *)b;
    return (left > right) - (left < right);
}

struct plan *gpulap__plans_find(const struct plans *plans, uint64_t capture_id)
{
    struct plan **found = tfind(&capture_id, &plans->by_capture, compare_captures);
    return found ? *found : NULL;
}

gpulap_status gpulap__plans_add(struct plans *plans, const struct ring *ring, struct plan **plan)
{
    ASSERT_HELD(LOCK_PLANS);
    struct plan *made = malloc(sizeof *made);
    struct lifetime *lifetime = malloc(sizeof *lifetime);
    if (!made || !lifetime) {
        free(made);
        free(lifetime);
        return fail(GPULAP_OUT_OF_MEMORY);
    }
    *made = (struct plan){
        .key = gpulap__ring_new_key(), .made_at = ring->cursor.position, .lifetime = lifetime};
    gpulap__flag_init(&lifetime->is_over);
    TAILQ_INSERT_TAIL(&plans->by_use, made, by_use);
    TAILQ_INSERT_TAIL(&plans->by_check, made, by_check);
    *plan = made;
    return GPULAP_OK;
}

gpulap_status gpulap__plans_set_capture(struct plans *plans, struct plan *plan, uint64_t capture_id)
{
    plan->capture_id = capture_id;
    if (tsearch(plan, &plans->by_capture, compare_captures))
        return GPULAP_OK;
    plan->capture_id = 0;
    return fail(GPULAP_OUT_OF_MEMORY);
}

static void free_slot(struct plans *plans, uint32_t slot)
{
    plans->slots[slot] = (struct slot){.mark = plans->first_free_slot};
    plans->first_free_slot = slot;
}

gpulap_status gpulap__plans_add_mark(struct plans *plans, struct plan *plan,
                                     const struct link *links, uint32_t link_count)
{
    ASSERT_HELD(LOCK_PLANS);
    if (plans->first_free_slot == NONE) {
        if (plans->slot_count == MOST_SLOTS)
            return fail_saying(GPULAP_LIMIT, "A queue's live graphs hold at most 16777215 marks; "
                                             "destroy the graphs that are no longer used.");
        TRY(GROW(plans->slots, plans->slot_count));
        free_slot(plans, plans->slot_count++);
    }
    uint32_t slot = plans->first_free_slot;
    TRY(gpulap__plan_add_mark(plan, slot, links, link_count));
    plans->first_free_slot = plans->slots[slot].mark;
    plans->slots[slot] = (struct slot){plan, plan->mark_count - 1};
    return GPULAP_OK;
}

void gpulap__plans_remove_last_mark(struct plans *plans, struct plan *plan)
{
    free_slot(plans, plan->marks[plan->mark_count - 1].slot);
    gpulap__plan_remove_last_mark(plan);
}

/* For one that is off the `by_check` list already. */
static void remove_plan(struct plans *plans, struct plan *plan)
{
    for (uint32_t i = 0; i < plan->mark_count; i++)
        free_slot(plans, plan->marks[i].slot);
    if (plan->capture_id)
        tdelete(plan, &plans->by_capture, compare_captures);
    TAILQ_REMOVE(&plans->by_use, plan, by_use);
    free(plan->lifetime);
    gpulap__plan_free(plan);
}

/* Even a queue that nobody polls frees a plan, once its stamps have been overwritten. */
static bool has_unread_stamps(struct plans *plans, const struct ring *ring, const struct plan *plan)
{
    struct cursor *scout = &plans->scout;
    if (scout->position <= ring->cursor.position)
        *scout = ring->cursor;
    uint64_t size = UINT64_C(1) << scout->bits;
    uint64_t until = scout->position + 2 * size;
    for (struct stamp stamp; gpulap__records_next(scout, &stamp);) {
        struct plan *writer = plans_slot(plans, stamp.slot).plan;
        if (writer)
            writer->last_written = stamp.position;
        if (scout->position > until)
            return true; /* The GPU writes faster than we read. */
    }
    return plan->last_written > ring->cursor.position &&
           plan->last_written + size > scout->position;
}

uint64_t gpulap__plans_sweep(struct plans *plans, const struct ring *ring,
                             const struct plan *in_use)
{
    ASSERT_HELD(LOCK_PLANS);
    /* More than are made between two sweeps, so that the dead never pile up. */
    enum {
        MOST_KEPT = 4,
        MOST_FREED = 16
    };
    uint64_t never_ended = 0;
    struct plan *plan;
    for (int kept = 0, freed = 0;
         kept < MOST_KEPT && freed < MOST_FREED && (plan = TAILQ_FIRST(&plans->by_check));) {
        TAILQ_REMOVE(&plans->by_check, plan, by_check);
        if (plan != in_use && gpulap__flag_is_raised(&plan->lifetime->is_over) &&
            !has_unread_stamps(plans, ring, plan)) {
            never_ended += plan->open_count;
            remove_plan(plans, plan);
            freed++;
        } else {
            TAILQ_INSERT_TAIL(&plans->by_check, plan, by_check);
            kept++;
        }
    }
    return never_ended;
}

void gpulap__plans_leave_ring(struct plans *plans, struct ring *ring)
{
    for (struct plan *plan = TAILQ_FIRST(&plans->by_check); plan; plan = TAILQ_NEXT(plan, by_check))
        if (!gpulap__flag_is_raised(&plan->lifetime->is_over)) {
            SLIST_INSERT_HEAD(&ring->graphs, plan->lifetime, link);
            plan->lifetime = NULL;
        }
}

void gpulap__plans_free(struct plans *plans)
{
    for (struct plan *plan = TAILQ_FIRST(&plans->by_check), *next; plan; plan = next) {
        next = TAILQ_NEXT(plan, by_check);
        remove_plan(plans, plan);
    }
    free(plans->slots);
}
