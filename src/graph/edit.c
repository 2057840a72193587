#include "graph/edit.h"

#include "core/event.h"
#include "graph/calibration.h"
#include "graph/collect.h"
#include "graph/idle_rings.h"

static void name_oldest(struct source *source, gpulap_queue_counters *counters)
{
    struct graphs *graphs = (struct graphs *)source;
    graphs_lock(graphs);
    gpulap__launches_name_oldest(&graphs->launches, counters);
    graphs_unlock(graphs);
}

static void release(struct source *source)
{
    struct graphs *graphs = (struct graphs *)source;
    const struct member *owner = &graphs->queue->member;
    event_give_back(owner, graphs->event, EVENT_PLAIN);
    struct ring *ring = atomic_exchange(&graphs->ring, NULL);
    if (!ring)
        return;
    graphs_lock(graphs);
    gpulap__plans_leave_ring(&graphs->plans, ring);
    graphs_unlock(graphs);
    ring->is_context_dead =
        context_has_ended(owner->context) && !gpulap__context_is_detached(owner->context);
    gpulap__idle_rings_add(ring);
}

static void destroy(struct source *source)
{
    struct graphs *graphs = (struct graphs *)source;
    if (gpulap__forked)
        return; /* Another thread may have been changing it. */
    gpulap__launches_free(&graphs->launches);
    gpulap__plans_free(&graphs->plans);
    free(graphs);
}

static gpulap_status find_or_make_graphs(gpulap_queue *queue, struct graphs **graphs)
{
    *graphs = graphs_of(queue);
    if (*graphs)
        return GPULAP_OK;
    struct graphs *made = malloc(sizeof *made);
    if (!made)
        return fail(GPULAP_OUT_OF_MEMORY);
    *made = (struct graphs){
        .source = {gpulap__graphs_collect, gpulap__graphs_have_more, name_oldest, release, destroy},
        .queue = queue,
        .next_span = NONE,
    };
    gpulap__plans_init(&made->plans);
    gpulap__launches_init(&made->launches, queue);
    if (!atomic_compare_exchange_strong(&queue->source, &(struct source *){NULL}, &made->source))
        free(made);
    *graphs = graphs_of(queue);
    return GPULAP_OK;
}

/* Room for two marks and a launch for each span of the capacity. */
static uint32_t ring_bits_for(uint32_t capacity)
{
    enum {
        FEWEST_BITS = 16
    };
    uint32_t bits = FEWEST_BITS;
    while (UINT32_C(1) << bits < 3 * capacity)
        bits++;
    return bits;
}

static gpulap_status get_ring(struct graphs *graphs, struct visit *visit)
{
    TRY(gpulap__store_allow_readings(&graphs->queue->store));
    if (!graphs->event)
        TRY(gpulap__event_take(visit, &graphs->event));
    visit->context->clean_up = gpulap__idle_rings_clean_up;
    uint32_t bits = ring_bits_for(graphs->queue->store.capacity);
    struct ring *ring = gpulap__idle_rings_take(visit->context, bits);
    if (!ring) {
        gpulap_status status = gpulap__ring_create(visit, bits, &ring);
        if (status == GPULAP_OK)
            status = gpulap__ring_calibrate(ring, visit, graphs->event);
        if (status != GPULAP_OK) {
            bool is_alive =
                !context_has_ended(visit->context) || gpulap__context_is_detached(visit->context);
            gpulap__ring_destroy(ring, is_alive ? visit : NULL);
            return status;
        }
    }
    graphs->last_lost_accounted = ring->cursor.last_lost;
    graphs->clock.found_empty_ns = gpulap_now_ns();
    graphs->ring = ring;
    return GPULAP_OK;
}

gpulap_status gpulap__edit_begin(struct edit *edit, gpulap_queue *queue, struct visit *visit)
{
    edit->visit = visit;
    TRY(visit_prepare(visit));
    TRY(find_or_make_graphs(queue, &edit->graphs));
    lock(&edit->graphs->edit_lock, LOCK_GRAPH_EDITS);
    gpulap_status status = edit->graphs->ring ? GPULAP_OK : get_ring(edit->graphs, visit);
    if (status != GPULAP_OK)
        gpulap__edit_end(edit);
    return status;
}

void gpulap__edit_end(struct edit *edit)
{
    unlock(&edit->graphs->edit_lock, LOCK_GRAPH_EDITS);
}

void gpulap__graphs_anchor(struct graphs *graphs, struct visit *visit)
{
    struct stamp_anchor anchor;
    if (!graphs->queue->timeline || LOAD(graphs->queue->store.open_count) > 0 ||
        !gpulap__stamp_clock_watch(&graphs->clock, graphs->ring, visit, &anchor))
        return;
    graphs_lock(graphs);
    gpulap__stamp_clock_add_anchor(&graphs->clock, graphs->ring, &anchor);
    graphs_unlock(graphs);
}

/* The driver raises the flag when the last reference to a user object goes. */
static gpulap_status give_lifetime(struct visit *visit, struct lifetime *lifetime, CUgraph graph)
{
    CUuserObject object;
    gpulap_status status = CALL(visit, UserObjectCreate, &object, &lifetime->is_over,
                                gpulap__flag_raiser(), 1, CU_USER_OBJECT_NO_DESTRUCTOR_SYNC);
    if (status != GPULAP_OK) {
        gpulap__flag_raise(&lifetime->is_over);
        return status;
    }
    status = CALL(visit, GraphRetainUserObject, graph, object, 1, CU_GRAPH_USER_OBJECT_MOVE);
    if (status != GPULAP_OK)
        visit->cu->UserObjectRelease(object, 1);
    return status;
}

gpulap_status gpulap__edit_add_plan(struct edit *edit, CUgraph graph, uint64_t capture_id,
                                    struct plan **plan)
{
    struct graphs *graphs = edit->graphs;
    graphs_lock(graphs);
    gpulap__graphs_sweep(graphs);
    gpulap_status status = gpulap__plans_add(&graphs->plans, graphs->ring, plan);
    graphs->has_plans |= status == GPULAP_OK;
    graphs_unlock(graphs);
    TRY(status);
    TRY(give_lifetime(edit->visit, (*plan)->lifetime, graph));
    if (capture_id) {
        graphs_lock(graphs);
        status = gpulap__plans_set_capture(&graphs->plans, *plan, capture_id);
        graphs_unlock(graphs);
    }

    int64_t now = gpulap_now_ns();
    queue_lock(graphs->queue);
    gpulap__alarm_ring_by(&graphs->queue->alarm, now + gpulap__graphs_poll_period(graphs), now);
    queue_unlock(graphs->queue);
    TRY(status);
    gpulap__graphs_anchor(graphs, edit->visit);
    return GPULAP_OK;
}

static gpulap_status get_arguments(struct edit *edit, const struct plan *plan, uint32_t index,
                                   uint32_t extra_spans, struct stamp_arguments *arguments)
{
    const struct planned_mark *mark = &plan->marks[index];
    struct ring *ring = edit->graphs->ring;
    TRY(gpulap__ring_allow_slot(ring, edit->visit, mark->slot));
    *arguments =
        gpulap__ring_arguments(ring, mark->slot, plan->key, mark->span_count + extra_spans);
    return GPULAP_OK;
}

gpulap_status gpulap__edit_add_stamp(struct edit *edit, const struct plan *plan, uint32_t mark,
                                     CUgraph graph, const CUgraphNode *after, size_t after_count,
                                     CUgraphNode *node)
{
    struct stamp_arguments arguments;
    TRY(get_arguments(edit, plan, mark, 0, &arguments));
    CUDA_KERNEL_NODE_PARAMS_v2 kernel =
        one_thread_of(edit->graphs->ring->stamp_kernel, (void *[]){&arguments});
    CUgraphNode added;
    TRY(CALL(edit->visit, GraphAddKernelNode, &added, graph, after_count ? after : NULL,
             after_count, &kernel));
    *node = added;
    return GPULAP_OK;
}

gpulap_status gpulap__edit_set_stamp(struct edit *edit, const struct plan *plan, uint32_t mark,
                                     uint32_t extra_spans, CUgraphNode node)
{
    struct stamp_arguments arguments;
    TRY(get_arguments(edit, plan, mark, extra_spans, &arguments));
    CUDA_KERNEL_NODE_PARAMS_v2 kernel =
        one_thread_of(edit->graphs->ring->stamp_kernel, (void *[]){&arguments});
    return CALL(edit->visit, GraphKernelNodeSetParams, node, &kernel);
}

gpulap_status gpulap__edit_find_mark(struct edit *edit, CUgraphNode node, CUgraphNodeType *type,
                                     struct slot *slot)
{
    *slot = (struct slot){0};
    TRY(CALL(edit->visit, GraphNodeGetType, node, type));
    if (*type != CU_GRAPH_NODE_TYPE_KERNEL)
        return GPULAP_OK;
    CUDA_KERNEL_NODE_PARAMS_v2 kernel = {0};
    TRY(CALL(edit->visit, GraphKernelNodeGetParams, node, &kernel));
    if (kernel.func == edit->graphs->ring->stamp_kernel && kernel.kernelParams) {
        const struct stamp_arguments *arguments = kernel.kernelParams[0];
        graphs_lock(edit->graphs);
        *slot = plans_slot(&edit->graphs->plans, arguments->slot);
        graphs_unlock(edit->graphs);
    }
    return GPULAP_OK;
}
