#include "graph/plan.h"

gpulap_status gpulap__plan_add_mark(struct plan *plan, uint32_t slot, const struct link *links,
                                    uint32_t link_count)
{
    TRY(GROW(plan->marks, plan->mark_count));
    for (uint32_t i = 0; i < link_count; i++) {
        ASSERT(links[i].mark < plan->mark_count);
        TRY(GROW(plan->links, plan->link_count + i));
        plan->links[plan->link_count + i] = links[i];
    }
    bool follows_the_last = link_count == 1 && links[0].mark == plan->mark_count - 1;
    plan->is_branched |= plan->mark_count > 0 && !follows_the_last;
    plan->marks[plan->mark_count++] = (struct planned_mark){
        .slot = slot, .first_link = plan->link_count, .link_count = link_count, .first_span = NONE};
    plan->link_count += link_count;
    return GPULAP_OK;
}

void gpulap__plan_remove_last_mark(struct plan *plan)
{
    ASSERT(plan->marks[plan->mark_count - 1].span_count == 0);
    plan->link_count -= plan->marks[--plan->mark_count].link_count;
}

/* Finds the marks that come after the span's start and before its stop, these two included. */
static void search_between(struct plan *plan, const struct planned_span *span)
{
    uint32_t search = ++plan->searches;
    plan->marks[span->stop].reached_from_stop = search;
    for (uint32_t index = span->stop; index > span->start; index--) {
        const struct planned_mark *mark = &plan->marks[index];
        for (uint32_t i = 0; mark->reached_from_stop == search && i < mark->link_count; i++)
            plan->marks[links_of(plan, mark)[i].mark].reached_from_stop = search;
    }
    plan->marks[span->start].reached_from_start = search;
    for (uint32_t index = span->start + 1; index <= span->stop; index++) {
        struct planned_mark *mark = &plan->marks[index];
        for (uint32_t i = 0; i < mark->link_count; i++)
            if (plan->marks[links_of(plan, mark)[i].mark].reached_from_start == search)
                mark->reached_from_start = search;
    }
}

static bool was_found_between(const struct plan *plan, uint32_t index)
{
    const struct planned_mark *mark = &plan->marks[index];
    return mark->reached_from_stop == plan->searches && mark->reached_from_start == plan->searches;
}

static gpulap_status adopt_inner_spans(struct plan *plan, const struct planned_span *outer)
{
    search_between(plan, outer);
    if (!was_found_between(plan, outer->stop))
        return fail_saying(GPULAP_INVALID_STATE,
                           "The span's end does not come after its beginning in the graph; do not "
                           "replace the capture's dependencies inside a span.");
    for (uint32_t index = outer->start; index <= outer->stop; index++) {
        uint32_t next = was_found_between(plan, index) ? plan->marks[index].first_span : NONE;
        for (struct planned_span *inner; next != NONE; next = inner->next) {
            inner = &plan->spans[next];
            if (!inner->parent && inner->begun > outer->begun &&
                was_found_between(plan, inner->start))
                inner->parent = outer->label;
        }
    }
    return GPULAP_OK;
}

gpulap_status gpulap__plan_add_span(struct plan *plan, struct planned_span span)
{
    TRY(GROW(plan->spans, plan->span_count));
    if (span.begun != NONE)
        TRY(adopt_inner_spans(plan, &span));
    struct planned_mark *stop = &plan->marks[span.stop];
    *(stop->span_count++ ? &plan->spans[stop->last_span].next : &stop->first_span) =
        plan->span_count;
    stop->last_span = plan->span_count;
    span.parent = NULL;
    span.next = NONE;
    plan->spans[plan->span_count++] = span;
    return GPULAP_OK;
}

void gpulap__plan_remove_spans(struct plan *plan)
{
    plan->span_count = 0;
    for (uint32_t i = 0; i < plan->mark_count; i++) {
        plan->marks[i].first_span = NONE;
        plan->marks[i].span_count = 0;
    }
}

void gpulap__plan_free(struct plan *plan)
{
    for (uint32_t i = 0; i < plan->mark_count; i++)
        free(plan->marks[i].sites);
    free(plan->marks);
    free(plan->links);
    free(plan->spans);
    free(plan->open_spans);
    free(plan);
}
