/* gpulap_graph: each launch gets events of its own, swapped into the executable and out again. */
#include "event.h"
#include "graph/plan.h"
#include "graph/topology.h"
#include "queue/spans.h"
#include "queue/timeline.h"
#include "queue/wake.h"
#include "stream.h"

struct gpulap_graph {
    gpulap_queue *queue;
    CUgraphExec executable;
    CUevent scratch;
    struct planned_mark *plan_marks;
    struct planned_span *plan_spans;
    uint32_t mark_count, span_count;
    bool is_branched;
    uint64_t replay;
    atomic_uint offered;

    /* Between the before and the after call. */
    enum {
        AT_REST,
        UNTIMED,
        TIMED
    } state;
    struct mark **marks;
    struct fifo entries;     /* The marks and spans, in the order in which to read them. */
    uint32_t reserved_count; /* Of marks. */
};

static gpulap_status set_event(gpulap_graph *graph, struct visit *visit, uint32_t mark,
                               CUevent event)
{
    return GRAPH_CALL(visit, GraphExecEventRecordNodeSetEvent, graph->executable,
                      graph->plan_marks[mark].node, event);
}

static gpulap_status copy_plan(gpulap_graph *graph, const struct plan *plan)
{
    if (!plan || plan->span_count == 0)
        return fail_because(GPULAP_INVALID_HANDLE, GPULAP_CAUSE_NO_SPANS);
    size_t wanted = plan->refused_count ? SIZE_MAX : plan->span_count - plan->cancelled_count;
    TRY(gpulap__plan_check_room(graph->queue, wanted, plan->mark_count));
    graph->plan_marks = calloc(plan->mark_count, sizeof *graph->plan_marks);
    graph->plan_spans = calloc(plan->span_count, sizeof *graph->plan_spans);
    graph->marks = calloc(plan->mark_count, sizeof(struct mark *));
    if (!graph->plan_marks || !graph->plan_spans || !graph->marks)
        return fail(GPULAP_OUT_OF_MEMORY);

    memcpy(graph->plan_marks, plan->marks, plan->mark_count * sizeof *plan->marks);
    graph->mark_count = plan->mark_count;
    graph->scratch = plan->scratch;
    graph->is_branched = plan->is_branched;
    for (uint32_t i = 0; i < plan->span_count; i++) {
        if (plan->spans[i].is_cancelled)
            continue;
        if (plan->spans[i].stop == NO_MARK)
            return fail_because(GPULAP_INVALID_STATE, GPULAP_CAUSE_SPAN_LEFT_OPEN);
        graph->plan_spans[graph->span_count++] = plan->spans[i];
    }
    return graph->span_count ? GPULAP_OK
                             : fail_because(GPULAP_INVALID_HANDLE, GPULAP_CAUSE_NO_SPANS);
}

static int compare_endings(const void *a, const void *b)
{
    const struct planned_span *left = a;
    const struct planned_span *right = b;
    return (left->ending > right->ending) - (left->ending < right->ending);
}

static gpulap_status set_up(gpulap_graph *graph, struct visit *visit, CUgraph cugraph)
{
    TRY(visit_prepare(visit));
    struct plans *plans = graph->queue->plans;
    struct plan *plan;
    pthread_mutex_lock(&plans->lock);
    gpulap_status status = gpulap__plan_find(plans, visit, cugraph, &plan);
    if (status == GPULAP_OK)
        status = copy_plan(graph, plan);
    pthread_mutex_unlock(&plans->lock);
    TRY(status);
    struct planned_span *spans = graph->plan_spans;
    qsort(spans, graph->span_count, sizeof *spans, compare_endings);
    for (uint32_t i = 1; i < graph->span_count; i++)
        spans[i - 1].is_overlapped = spans[i].start < spans[i - 1].stop;

    /* Proves that the executable came from this graph, after its newest mark went in. */
    return set_event(graph, visit, graph->mark_count - 1, graph->scratch);
}

gpulap_status gpulap_graph_create(gpulap_queue *queue, CUgraph cugraph, CUgraphExec executable,
                                  gpulap_graph **graph)
{
    if (graph)
        *graph = NULL;
    if (!queue || !cugraph || !executable || !graph)
        return fail_null();
    struct visit visit;
    TRY(visit_begin(&visit, queue->member.context));
    gpulap_graph *made = calloc(1, sizeof *made);
    if (made) {
        made->queue = queue;
        made->executable = executable;
        atomic_fetch_add(&queue->references, 1);
    }
    gpulap_status status = made ? set_up(made, &visit, cugraph) : fail(GPULAP_OUT_OF_MEMORY);
    visit_end(&visit);
    if (status == GPULAP_OK)
        *graph = made;
    else
        gpulap_graph_destroy(made);
    return status;
}

static void reserve_mark(gpulap_graph *graph, uint32_t index, uint64_t stream_id, int64_t now)
{
    uint32_t previous = graph->plan_marks[index].previous;
    struct mark *mark = graph->marks[index] = pool_take_mark(&graph->queue->pool);
    mark->entry.stream_id = stream_id;
    mark->previous = previous == NO_MARK ? NULL : mark_share(graph->marks[previous]);
    mark->origin = index == 0 ? OPENS_REPLAY : IN_REPLAY;
    mark->time_ns = now;
    fifo_push(&graph->entries, &mark->entry);
}

static void reserve_span(gpulap_graph *graph, const struct planned_span *planned,
                         uint64_t stream_id, int64_t now)
{
    struct pool *pool = &graph->queue->pool;
    struct span *span = pool_take_span(pool, mark_share(graph->marks[planned->start]),
                                       mark_share(graph->marks[planned->stop]), SPAN_RESERVED);
    span->entry.stream_id = stream_id;
    span->label = planned->label;
    span->tag = planned->tag;
    span->enqueued_ns = now;
    span->latest_at_end =
        planned->is_overlapped ? pool->latest + GPULAP_MAX_CAPACITY : pool->latest;
    span->flags = (graph->plan_marks[planned->start].is_near_launch ? GPULAP_RESULT_AT_LAUNCH : 0) |
                  (graph->is_branched ? GPULAP_RESULT_BRANCHED : 0);
    fifo_push(&graph->entries, &span->entry);
}

/* With the queue's lock held. A replay gets all of its spans or none. */
static gpulap_status reserve(gpulap_graph *graph, uint64_t stream_id, int64_t now)
{
    if (!pool_has_room(&graph->queue->pool, graph->span_count, graph->mark_count))
        return gpulap__span_refuse(graph->queue, graph->span_count);
    uint32_t mark = 0;
    for (uint32_t i = 0; i < graph->span_count; i++) {
        const struct planned_span *planned = &graph->plan_spans[i];
        while (mark <= planned->start || mark <= planned->stop)
            reserve_mark(graph, mark++, stream_id, now);
        reserve_span(graph, planned, stream_id, now);
    }
    graph->reserved_count = mark;
    return GPULAP_OK;
}

static gpulap_status swap_in(gpulap_graph *graph, struct visit *visit)
{
    /* A used event would show an old replay's time if no launch came. A new one shows none. */
    gpulap__event_destroy(visit, &graph->marks[0]->event);
    for (uint32_t i = 0; i < graph->reserved_count; i++) {
        CUevent *event = &graph->marks[i]->event;
        if (!*event)
            TRY(gpulap__event_create(visit, CU_EVENT_DEFAULT, event));
        TRY(set_event(graph, visit, i, *event));
        graph->marks[i]->is_lent = true;
    }
    return GPULAP_OK;
}

/* Or else a launch that we were not told about would write to events that are in other use. */
static gpulap_status swap_out(gpulap_graph *graph, struct visit *visit)
{
    for (uint32_t i = 0; i < graph->reserved_count; i++)
        if (graph->marks[i]->is_lent) {
            TRY(set_event(graph, visit, i, graph->scratch));
            graph->marks[i]->is_lent = false;
        }
    return GPULAP_OK;
}

/* Gives up the reservation. `visit` is NULL if the context cannot be entered. */
static void withdraw(gpulap_graph *graph, struct visit *visit)
{
    if (!context_has_ended(graph->queue->member.context)) {
        gpulap_error error = *gpulap_last_error();
        if (visit)
            swap_out(graph, visit);
        gpulap__set_error(&error);
        /* What cannot be taken back is left to the executable, and in the end to the CUcontext. */
        for (uint32_t i = 0; i < graph->reserved_count; i++)
            if (graph->marks[i]->is_lent)
                graph->marks[i]->event = NULL;
    }
    queue_lock(graph->queue);
    pool_drop_entries(&graph->queue->pool, &graph->entries);
    queue_unlock(graph->queue);
}

static gpulap_status ready_replay(gpulap_graph *graph, struct visit *visit, CUstream stream)
{
    gpulap_queue *queue = graph->queue;
    uint64_t stream_id;
    TRY(visit_prepare(visit));
    TRY(stream_identify(visit, &stream, &stream_id));
    int64_t now = gpulap_now_ns();
    if (queue->timeline)
        now = gpulap__timeline_refresh(queue->timeline, visit, now);
    queue_lock(queue);
    gpulap_status status = reserve(graph, stream_id, now);
    queue_unlock(queue);
    TRY(status);

    status = swap_in(graph, visit);
    if (status == GPULAP_OK)
        graph->state = TIMED;
    else
        withdraw(graph, visit);
    return status;
}

static gpulap_status fail_unpaired(void)
{
    return fail_because(GPULAP_INVALID_STATE, GPULAP_CAUSE_UNPAIRED_LAUNCH);
}

gpulap_status gpulap_graph_before_launch(gpulap_graph *graph, CUstream stream)
{
    if (!graph)
        return fail_null();
    if (graph->state != AT_REST)
        return fail_unpaired();
    graph->state = UNTIMED;
    graph->replay++;
    if (graph->queue->is_destroyed)
        return fail_because(GPULAP_INVALID_HANDLE, GPULAP_CAUSE_QUEUE_DESTROYED);
    if (!queue_samples(graph->queue, &graph->offered))
        return GPULAP_OK;

    struct visit visit;
    TRY(visit_begin(&visit, graph->queue->member.context));
    gpulap_status status = ready_replay(graph, &visit, stream);
    visit_end(&visit);
    return status;
}

static void submit(gpulap_graph *graph)
{
    gpulap_queue *queue = graph->queue;
    queue_lock(queue);
    queue->counters.begun += graph->span_count;
    const struct span *first = NULL;
    while (graph->entries.head) {
        struct fifo_entry *entry = fifo_pop(&graph->entries);
        if (!entry->is_span) {
            fifo_push(&queue->inbox, entry);
            continue;
        }
        queue_submit(queue, (struct span *)entry, graph->replay);
        if (!first)
            gpulap__wake_for(queue, first = (struct span *)entry);
    }
    queue_unlock(queue);
}

static gpulap_status finish_replay(gpulap_graph *graph, struct visit *visit)
{
    TRY(visit_prepare(visit));
    TRY(swap_out(graph, visit));
    gpulap_status status = gpulap__event_check_recorded(visit, graph->marks[0]->event);
    return status == GPULAP_INVALID_HANDLE
               ? fail_because(GPULAP_INVALID_STATE, GPULAP_CAUSE_NOT_LAUNCHED)
               : status;
}

gpulap_status gpulap_graph_after_launch(gpulap_graph *graph)
{
    if (!graph)
        return fail_null();
    if (graph->state == AT_REST)
        return fail_unpaired();
    bool is_timed = graph->state == TIMED;
    graph->state = AT_REST;
    if (!is_timed)
        return GPULAP_OK;
    TRY(check_not_forked());

    struct visit visit;
    gpulap_status status = visit_begin(&visit, graph->queue->member.context);
    bool is_visiting = status == GPULAP_OK;
    if (is_visiting)
        status = finish_replay(graph, &visit);
    if (status == GPULAP_OK)
        submit(graph);
    else
        withdraw(graph, is_visiting ? &visit : NULL);
    if (is_visiting)
        visit_end(&visit);
    return status;
}

static gpulap_status launch(gpulap_graph *graph, CUstream stream)
{
    struct visit visit;
    TRY(visit_begin(&visit, graph->queue->member.context));
    gpulap_status status = stream_resolve(&visit, &stream);
    if (status == GPULAP_OK)
        status = CALL(&visit, GraphLaunch, graph->executable, stream);
    visit_end(&visit);
    return status;
}

/* For when another failure, or none, is the one to report. */
static void finish_quietly(gpulap_graph *graph)
{
    gpulap_error error = *gpulap_last_error();
    gpulap_graph_after_launch(graph);
    gpulap__set_error(&error);
}

gpulap_status gpulap_graph_launch(gpulap_graph *graph, CUstream stream)
{
    if (graph && graph->state != AT_REST)
        return fail_unpaired();
    gpulap_status status = gpulap_graph_before_launch(graph, stream);
    gpulap_error reason = *gpulap_last_error();
    if (status != GPULAP_OK && status != GPULAP_QUEUE_FULL) {
        finish_quietly(graph);
        return status;
    }
    gpulap_status launched = launch(graph, stream);
    if (launched != GPULAP_OK) {
        finish_quietly(graph);
        return launched;
    }
    if (gpulap_graph_after_launch(graph) != GPULAP_OK)
        reason = *gpulap_last_error();
    else if (status == GPULAP_OK)
        return GPULAP_OK;
    /* The caller must be able to tell that the work will run. */
    reason.status = GPULAP_NOT_TIMED;
    return fail_with(reason);
}

void gpulap_graph_destroy(gpulap_graph *graph)
{
    if (!graph)
        return;
    if (graph->state == TIMED)
        finish_quietly(graph);
    gpulap__queue_unreference(graph->queue);
    free(graph->marks);
    free(graph->plan_spans);
    free(graph->plan_marks);
    free(graph);
}
