#include "graph/capture.h"

#include "core/stream.h"
#include "graph/upstream.h"

/* Where a capturing stream has got to. */
struct frontier {
    CUstream stream;
    cuuint64_t capture_id;
    CUgraph graph;
    const CUgraphNode *nodes;
    size_t count;
};

static gpulap_status fail_capture_over(void)
{
    return fail_because(GPULAP_INVALID_STATE, GPULAP_CAUSE_CAPTURE_OVER);
}

static gpulap_status get_frontier(struct visit *visit, CUstream stream, struct frontier *at)
{
    const struct driver *cu = visit->cu;
    CUstreamCaptureStatus capture;
    const CUgraphEdgeData *edges; /* Without it, a programmatic edge makes the call fail. */
    at->stream = stream;
    CUresult result =
        cu->StreamGetCaptureInfo_12030
            ? cu->StreamGetCaptureInfo_12030(stream, &capture, &at->capture_id, &at->graph,
                                             &at->nodes, &edges, &at->count)
            : cu->StreamGetCaptureInfo(stream, &capture, &at->capture_id, &at->graph, &at->nodes,
                                       &at->count);
    TRY(visit_result(visit, result, "cuStreamGetCaptureInfo"));
    return capture == CU_STREAM_CAPTURE_STATUS_ACTIVE ? GPULAP_OK : fail_capture_over();
}

/* The stamp is added by hand and not launched, since a launch that fails can ruin the capture. It
 * also waits for the whole of each node before it, which keeps every ordering. */
static gpulap_status add_stamp(struct edit *edit, struct plan *plan, const struct frontier *at,
                               const struct links *links, CUgraphNode *node)
{
    struct graphs *graphs = edit->graphs;
    graphs_lock(graphs);
    gpulap_status status = gpulap__plans_add_mark(&graphs->plans, plan, links->items, links->count);
    graphs_unlock(graphs);
    TRY(status);
    status = gpulap__edit_add_stamp(edit, plan, plan->mark_count - 1, at->graph, at->nodes,
                                    at->count, node);
    if (status != GPULAP_OK) {
        graphs_lock(graphs);
        gpulap__plans_remove_last_mark(&graphs->plans, plan);
        graphs_unlock(graphs);
        return status;
    }
    return CALL(edit->visit, StreamUpdateCaptureDependencies, at->stream, node, 1,
                CU_STREAM_SET_CAPTURE_DEPENDENCIES);
}

/* Spans that meet share a mark. */
static gpulap_status mark_frontier(struct edit *edit, struct plan *plan, const struct frontier *at,
                                   uint32_t *mark, CUgraphNode *node)
{
    struct links links;
    gpulap_status status = gpulap__links_upstream(edit, plan, at->nodes, at->count, &links);
    if (status == GPULAP_OK && at->count == 1 && links.count == 1 && !links.items[0].has_work) {
        *mark = links.items[0].mark;
        *node = at->nodes[0];
    } else if (status == GPULAP_OK) {
        *mark = plan->mark_count;
        status = add_stamp(edit, plan, at, &links, node);
    }
    free(links.items);
    return status;
}

/* A handle names its plan by the slot of its first mark. */
enum {
    SERIAL_BITS = 32
};

static gpulap_status add_open_span(struct graphs *graphs, struct plan *plan, struct request request,
                                   uint32_t start, gpulap_span *handle)
{
    graphs_lock(graphs);
    gpulap_status status = GROW(plan->open_spans, plan->open_count);
    if (status == GPULAP_OK) {
        *handle = HANDLE_IN_CAPTURE | (uint64_t)plan->marks[start].slot << SERIAL_BITS |
                  gpulap__ring_new_key();
        plan->open_spans[plan->open_count++] = (struct open_span){*handle,
                                                                  request.stream,
                                                                  gpulap__thread_identity(),
                                                                  {.label = request.label,
                                                                   .tag = request.tag,
                                                                   .start = start,
                                                                   .begun = plan->begun_count++}};
    }
    graphs_unlock(graphs);
    return status;
}

/* Takes the span off its plan's list. That plan may be freed unless its capture is still going on.
 */
static gpulap_status take_open_span(gpulap_queue *queue, gpulap_span handle, struct open_span *span,
                                    uint64_t *capture_id)
{
    struct graphs *graphs = graphs_of(queue);
    bool is_found = false;
    if (graphs) {
        graphs_lock(graphs);
        struct plan *plan = plans_slot(&graphs->plans, handle >> SERIAL_BITS & FIELD_24_BITS).plan;
        for (uint32_t i = plan ? plan->open_count : 0; i > 0 && !is_found; i--) {
            is_found = plan->open_spans[i - 1].handle == handle;
            if (is_found) {
                *span = plan->open_spans[i - 1];
                *capture_id = plan->capture_id;
                plan->open_spans[i - 1] = plan->open_spans[--plan->open_count];
            }
        }
        graphs_unlock(graphs);
    }
    return is_found ? GPULAP_OK : fail_stale_span(queue);
}

static gpulap_status find_plan(struct edit *edit, const struct frontier *at, struct plan **plan)
{
    graphs_lock(edit->graphs);
    *plan = gpulap__plans_find(&edit->graphs->plans, at->capture_id);
    graphs_unlock(edit->graphs);
    return *plan ? GPULAP_OK : gpulap__edit_add_plan(edit, at->graph, at->capture_id, plan);
}

static gpulap_status open_span(struct edit *edit, struct request request, gpulap_span *handle)
{
    struct frontier at;
    struct plan *plan;
    uint32_t mark = NONE;
    TRY(get_frontier(edit->visit, request.stream, &at));
    TRY(find_plan(edit, &at, &plan));
    TRY(mark_frontier(edit, plan, &at, &mark, &(CUgraphNode){0}));
    return add_open_span(edit->graphs, plan, request, mark, handle);
}

gpulap_status gpulap__capture_open(gpulap_queue *queue, struct visit *visit, struct request request,
                                   gpulap_span *handle)
{
    struct edit edit;
    TRY(gpulap__stream_check_context(visit, request.stream));
    TRY(gpulap__edit_begin(&edit, queue, visit));
    gpulap_status status = open_span(&edit, request, handle);
    gpulap__edit_end(&edit);
    return status;
}

static gpulap_status end_span(struct edit *edit, struct open_span *open, uint64_t capture_id,
                              struct plan **plan)
{
    if (open->stream == CU_STREAM_PER_THREAD && open->thread != gpulap__thread_identity())
        return fail_because(GPULAP_INVALID_HANDLE, GPULAP_CAUSE_WRONG_STREAM);
    struct frontier at;
    CUgraphNode node = NULL;
    TRY(get_frontier(edit->visit, open->stream, &at));
    if (at.capture_id != capture_id)
        return fail_capture_over();
    TRY(find_plan(edit, &at, plan));
    TRY(mark_frontier(edit, *plan, &at, &open->span.stop, &node));
    TRY(gpulap__edit_set_stamp(edit, *plan, open->span.stop, 1, node));
    graphs_lock(edit->graphs);
    gpulap_status status = gpulap__plan_add_span(*plan, open->span);
    graphs_unlock(edit->graphs);
    return status;
}

/* Gives the status of the end; `plan` is left alive if that is GPULAP_OK. */
static gpulap_status visit_and_end(gpulap_queue *queue, struct open_span *open, uint64_t capture_id,
                                   struct plan **plan)
{
    struct visit visit;
    struct edit edit;
    TRY(visit_begin(&visit, queue->member.context));
    gpulap_status status = gpulap__edit_begin(&edit, queue, &visit);
    if (status == GPULAP_OK) {
        status = end_span(&edit, open, capture_id, plan);
        gpulap__edit_end(&edit);
    }
    visit_end(&visit);
    return status;
}

gpulap_status gpulap__capture_close(gpulap_queue *queue, struct closing *closing)
{
    struct open_span open;
    uint64_t capture_id = 0;
    gpulap_span handle = closing->handle;
    closing->handle = SPAN_SKIPPED;
    TRY(take_open_span(queue, handle, &open, &capture_id));
    closing->was_open = true;
    closing->chain = (struct chain){open.stream, open.span.tag};

    struct plan *plan = NULL;
    gpulap_status status = visit_and_end(queue, &open, capture_id, &plan);
    if (status != GPULAP_OK) {
        gpulap__queue_count_untimed(queue, 1);
        return status;
    }
    struct request next = {open.stream, closing->next_label, open.span.tag};
    return next.label
               ? add_open_span(graphs_of(queue), plan, next, open.span.stop, &closing->handle)
               : GPULAP_OK;
}

gpulap_status gpulap__capture_cancel(gpulap_queue *queue, gpulap_span handle)
{
    return take_open_span(queue, handle, &(struct open_span){0}, &(uint64_t){0});
}
