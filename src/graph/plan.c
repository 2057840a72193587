#include "graph/plan.h"

gpulap_status gpulap__plan_add_mark(struct plan *plan, const struct link *links, size_t link_count)
{
    uint32_t index = plan->mark_count;
    if (index == MOST_MARKS)
        return fail_saying(GPULAP_LIMIT, "A graph holds at most 4194304 marks.");
    TRY(GROW(plan->marks, index));
    bool goes_on_in_line =
        link_count == 1 && links[0].mark == index - 1 && !plan->marks[index - 1].note.is_branched;
    struct planned_mark *mark = &plan->marks[plan->mark_count++];
    *mark = (struct planned_mark){.note = {.key = plan->key,
                                           .mark = index,
                                           .is_branched = index > 0 && !goes_on_in_line,
                                           .lacks_links = link_count > MOST_LINKS}};
    for (size_t i = mark->note.lacks_links ? link_count - MOST_LINKS : 0; i < link_count; i++) {
        ASSERT(links[i].mark < index);
        mark->note.links[mark->note.link_count++] = links[i];
        struct planned_mark *followed = &plan->marks[links[i].mark];
        followed->note.follower_count += followed->note.follower_count < MOST_FOLLOWERS;
        followed->is_changed = true;
    }
    return GPULAP_OK;
}

void gpulap__plan_remove_last_mark(struct plan *plan)
{
    const struct note *note = &plan->marks[--plan->mark_count].note;
    for (uint32_t i = 0; i < note->link_count; i++)
        plan->marks[note->links[i].mark].note.follower_count--;
}

/* Finds the marks that come after the start and before the stop, these two included. A mark that
 * lacks links is taken to come after all those before it. */
static void search_between(struct plan *plan, uint32_t start, uint32_t stop)
{
    uint32_t search = ++plan->searches;
    bool follows_all = false;
    plan->marks[stop].reached_from_stop = search;
    for (uint32_t index = stop + 1; index-- > start;) {
        struct planned_mark *mark = &plan->marks[index];
        if (!follows_all && mark->reached_from_stop != search)
            continue;
        mark->reached_from_stop = search;
        follows_all |= mark->note.lacks_links;
        for (uint32_t i = 0; i < mark->note.link_count; i++)
            plan->marks[mark->note.links[i].mark].reached_from_stop = search;
    }
    for (uint32_t index = start; index <= stop; index++) {
        struct planned_mark *mark = &plan->marks[index];
        bool is_reached = index == start || mark->note.lacks_links;
        for (uint32_t i = 0; i < mark->note.link_count; i++)
            is_reached |= plan->marks[mark->note.links[i].mark].reached_from_start == search;
        if (is_reached)
            mark->reached_from_start = search;
    }
}

static bool was_found_between(const struct plan *plan, uint32_t index)
{
    const struct planned_mark *mark = &plan->marks[index];
    return mark->reached_from_stop == plan->searches && mark->reached_from_start == plan->searches;
}

static void adopt_spans_that_end_at(struct plan *plan, struct planned_mark *mark,
                                    gpulap_label parent, uint32_t parent_begun)
{
    for (uint32_t i = 0; i < mark->note.span_count; i++) {
        struct noted_span *inner = &mark->note.spans[i];
        if (!inner->parent && mark->begun[i] > parent_begun &&
            was_found_between(plan, inner->start)) {
            inner->parent = parent;
            mark->is_changed = true;
        }
    }
}

gpulap_status gpulap__plan_add_span(struct plan *plan, struct noted_span span, uint32_t stop,
                                    uint32_t begun)
{
    if (begun != NONE) {
        search_between(plan, span.start, stop);
        if (!was_found_between(plan, stop))
            return fail_saying(GPULAP_INVALID_STATE,
                               "The span's end does not come after its beginning in the graph; do "
                               "not replace the capture's dependencies inside a span.");
        for (uint32_t index = span.start; index <= stop; index++)
            if (was_found_between(plan, index))
                adopt_spans_that_end_at(plan, &plan->marks[index], span.label, begun);
    }
    struct planned_mark *mark = &plan->marks[stop];
    ASSERT(mark->note.span_count < MOST_ENDING_SPANS);
    mark->begun[mark->note.span_count] = begun;
    mark->note.spans[mark->note.span_count++] = span;
    mark->is_changed = true;
    return GPULAP_OK;
}
