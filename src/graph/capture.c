#include "graph/capture.h"

#include "graph/plan.h"

/* Where a capturing stream has got to. */
struct frontier {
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
    TRY(visit_prepare(visit));
    const struct driver *cu = visit->cu;
    CUstreamCaptureStatus capture;
    const CUgraphEdgeData *edges; /* Without it, a programmatic edge makes the call fail. */
    CUresult result =
        cu->StreamGetCaptureInfo_12030
            ? cu->StreamGetCaptureInfo_12030(stream, &capture, &at->capture_id, &at->graph,
                                             &at->nodes, &edges, &at->count)
            : cu->StreamGetCaptureInfo(stream, &capture, &at->capture_id, &at->graph, &at->nodes,
                                       &at->count);
    TRY(visit_result(visit, result, "cuStreamGetCaptureInfo"));
    return capture == CU_STREAM_CAPTURE_STATUS_ACTIVE ? GPULAP_OK : fail_capture_over();
}

static gpulap_status find_plan(struct plans *plans, struct visit *visit, const struct frontier *at,
                               struct plan **found)
{
    for (struct plan *plan = TAILQ_FIRST(&plans->newest_first); plan; plan = TAILQ_NEXT(plan, link))
        if (plan->capture_id == at->capture_id && plan->graph == at->graph) {
            *found = plan;
            return GPULAP_OK;
        }
    TRY(gpulap__plan_find_or_make(plans, visit, at->graph, found));
    /* A second capture into the same graph need not follow on from the first. */
    for (uint32_t i = 0; i < (*found)->branch_count; i++)
        (*found)->branches[i] = (struct branch){.last_mark = NO_MARK};
    (*found)->capture_id = at->capture_id;
    return GPULAP_OK;
}

static bool is_branch_of(const struct branch *branch, CUstream stream)
{
    return branch->stream == stream &&
           (stream != CU_STREAM_PER_THREAD || pthread_equal(branch->thread, pthread_self()));
}

static gpulap_status find_branch(struct plan *plan, CUstream stream, uint32_t *index)
{
    for (*index = 0; *index < plan->branch_count; ++*index)
        if (is_branch_of(&plan->branches[*index], stream))
            return GPULAP_OK;
    TRY(GROW(plan->branches, plan->branch_count));
    plan->branches[plan->branch_count++] = (struct branch){stream, pthread_self(), NO_MARK};
    return GPULAP_OK;
}

/* A chain for each stream: a single one would make a branch's marks wait for another's work. */
static gpulap_status mark_branch(struct plan *plan, struct visit *visit, const struct frontier *at,
                                 struct branch *branch)
{
    return gpulap__plan_mark(plan, visit, at->nodes, at->count, branch->last_mark,
                             &branch->last_mark);
}

/* The span starts at its branch's last mark. */
static gpulap_status add_span(gpulap_queue *queue, struct plan *plan, struct planned_span span,
                              gpulap_span *handle)
{
    gpulap_status room =
        gpulap__plan_check_room(queue, plan->span_count - plan->cancelled_count + 1, 0);
    plan->refused_count += room != GPULAP_OK;
    TRY(room);
    span.start = plan->branches[span.branch].last_mark;
    span.stop = NO_MARK;
    TRY(gpulap__plan_add_span(plan, span));
    *handle = HANDLE_IN_CAPTURE | (uint64_t)plan->serial << 32 | (plan->span_count - 1);
    return GPULAP_OK;
}

static gpulap_status open_locked(gpulap_queue *queue, struct visit *visit, CUstream stream,
                                 struct planned_span span, gpulap_span *handle)
{
    struct frontier at;
    struct plan *plan;
    TRY(get_frontier(visit, stream, &at));
    TRY(find_plan(queue->plans, visit, &at, &plan));
    TRY(find_branch(plan, stream, &span.branch));
    TRY(mark_branch(plan, visit, &at, &plan->branches[span.branch]));
    return add_span(queue, plan, span, handle);
}

gpulap_status gpulap__capture_open(gpulap_queue *queue, struct visit *visit, CUstream stream,
                                   struct label *label, uint64_t tag, gpulap_span *handle)
{
    pthread_mutex_lock(&queue->plans->lock);
    gpulap_status status = open_locked(queue, visit, stream,
                                       (struct planned_span){.label = label, .tag = tag}, handle);
    pthread_mutex_unlock(&queue->plans->lock);
    return status;
}

static gpulap_status find_open(struct plans *plans, gpulap_span handle, struct plan **found,
                               struct planned_span **span)
{
    uint32_t serial = (uint32_t)((handle & ~HANDLE_IN_CAPTURE) >> 32);
    uint32_t index = (uint32_t)handle;
    struct plan *plan = TAILQ_FIRST(&plans->newest_first);
    while (plan && plan->serial != serial)
        plan = TAILQ_NEXT(plan, link);
    if (!plan || index >= plan->span_count || plan->spans[index].stop != NO_MARK ||
        plan->spans[index].is_cancelled)
        return fail_because(GPULAP_INVALID_HANDLE, GPULAP_CAUSE_STALE_SPAN);
    *found = plan;
    *span = &plan->spans[index];
    return GPULAP_OK;
}

/* After a failure the span stays open, so that gpulap_graph_create will not pass over it. */
static gpulap_status close_locked(gpulap_queue *queue, struct visit *visit, gpulap_span *handle,
                                  struct label *next)
{
    struct plan *plan;
    struct planned_span *span;
    TRY(find_open(queue->plans, *handle, &plan, &span));
    bool has_failed_before = span->has_had_its_end;
    span->has_had_its_end = true;
    struct branch *branch = &plan->branches[span->branch];
    if (!branch->stream)
        return fail_capture_over();
    if (!is_branch_of(branch, branch->stream))
        return fail_because(GPULAP_INVALID_HANDLE, GPULAP_CAUSE_WRONG_STREAM);
    struct frontier at;
    TRY(get_frontier(visit, branch->stream, &at));
    if (at.capture_id != plan->capture_id)
        return fail_capture_over();

    /* Ended now, it would take in the work since the lap or end that failed. */
    if (has_failed_before)
        return fail_because(GPULAP_INVALID_STATE, GPULAP_CAUSE_SPAN_LEFT_OPEN);

    TRY(mark_branch(plan, visit, &at, branch));
    span->stop = branch->last_mark;
    span->ending = plan->ended_count++;
    *handle = SPAN_SKIPPED;
    struct planned_span lap = {.label = next, .tag = span->tag, .branch = span->branch};
    return next ? add_span(queue, plan, lap, handle) : GPULAP_OK;
}

gpulap_status gpulap__capture_close(gpulap_queue *queue, gpulap_span *handle, struct label *next)
{
    struct visit visit;
    TRY(visit_begin(&visit, queue->member.context));
    pthread_mutex_lock(&queue->plans->lock);
    gpulap_status status = close_locked(queue, &visit, handle, next);
    pthread_mutex_unlock(&queue->plans->lock);
    visit_end(&visit);
    return status;
}

gpulap_status gpulap__capture_cancel(gpulap_queue *queue, gpulap_span handle)
{
    struct plan *plan;
    struct planned_span *span;
    pthread_mutex_lock(&queue->plans->lock);
    gpulap_status status = find_open(queue->plans, handle, &plan, &span);
    if (status == GPULAP_OK) {
        span->is_cancelled = true;
        plan->cancelled_count++;
    }
    pthread_mutex_unlock(&queue->plans->lock);
    return status;
}
