#include "graph/plan.h"

#include "event.h"
#include "graph/topology.h"

#include <search.h>

struct point {
    uint64_t fingerprint;
    uint32_t mark;
};

struct plans *gpulap__plans_new(uint64_t seed)
{
    struct plans *plans = malloc(sizeof *plans);
    if (plans) {
        *plans = (struct plans){.lock = PTHREAD_MUTEX_INITIALIZER,
                                .last_serial = (uint32_t)(seed >> 32)};
        TAILQ_INIT(&plans->newest_first);
    }
    return plans;
}

static void free_plan(struct plan *plan)
{
    tdestroy(plan->marks_by_point, free);
    free(plan->marks);
    free(plan->spans);
    free(plan->branches);
    free(plan);
}

static void forget(struct plans *plans, struct plan *plan)
{
    TAILQ_REMOVE(&plans->newest_first, plan, link);
    plans->count--;
    free_plan(plan);
}

void gpulap__plans_free(struct plans *plans)
{
    for (struct plan *plan = plans ? TAILQ_FIRST(&plans->newest_first) : NULL, *next; plan;
         plan = next) {
        next = TAILQ_NEXT(plan, link);
        free_plan(plan);
    }
    free(plans);
}

/* A sum of well-mixed addresses, so that the order of the nodes does not matter. */
static uint64_t fingerprint(const CUgraphNode *nodes, size_t count)
{
    uint64_t sum = 0;
    for (size_t i = 0; i < count; i++)
        sum += mix_bits((uintptr_t)nodes[i]);
    return sum;
}

/* A new graph often has a dead one's address, but it will not have just the same marks. */
static gpulap_status is_same_graph(struct visit *visit, const struct plan *plan, bool *is_same)
{
    struct nodes nodes;
    uint64_t found = 0;
    gpulap_status status = gpulap__graph_nodes(visit, plan->graph, &nodes);
    for (size_t i = 0; status == GPULAP_OK && i < nodes.count; i++) {
        bool is_mark = false;
        status = gpulap__node_records(visit, nodes.items[i], plan->scratch, &is_mark);
        found += is_mark ? fingerprint(&nodes.items[i], 1) : 0;
    }
    free(nodes.items);
    *is_same = plan->mark_count > 0 && found == plan->fingerprint;
    return status;
}

gpulap_status gpulap__plan_find(struct plans *plans, struct visit *visit, CUgraph graph,
                                struct plan **plan)
{
    *plan = NULL;
    size_t node_count; /* Asked only to learn whether the graph is alive. */
    TRY(GRAPH_CALL(visit, GraphGetNodes, graph, NULL, &node_count));
    struct plan *known = TAILQ_FIRST(&plans->newest_first);
    while (known && known->graph != graph)
        known = TAILQ_NEXT(known, link);
    if (!known)
        return GPULAP_OK;
    bool is_same;
    TRY(is_same_graph(visit, known, &is_same));
    if (is_same)
        *plan = known;
    else
        forget(plans, known);
    return GPULAP_OK;
}

gpulap_status gpulap__plan_find_or_make(struct plans *plans, struct visit *visit, CUgraph graph,
                                        struct plan **plan)
{
    TRY(gpulap__plan_find(plans, visit, graph, plan));
    if (*plan)
        return GPULAP_OK;
    TRY(gpulap__graph_refuse_conditional_body(visit, graph));
    if (!plans->scratch)
        TRY(gpulap__event_create(visit, CU_EVENT_DEFAULT, &plans->scratch));
    struct plan *made = calloc(1, sizeof *made);
    if (!made)
        return fail(GPULAP_OUT_OF_MEMORY);
    if (plans->count == GPULAP_MAX_GRAPHS)
        forget(plans, TAILQ_LAST(&plans->newest_first, plan_list));
    made->graph = graph;
    made->scratch = plans->scratch;
    made->serial = plans->last_serial = (plans->last_serial + 1) & INT32_MAX;
    TAILQ_INSERT_HEAD(&plans->newest_first, made, link);
    plans->count++;
    *plan = made;
    return GPULAP_OK;
}

static int compare_points(const void *a, const void *b)
{
    uint64_t left = ((const struct point *)a)->fingerprint;
    uint64_t right = ((const struct point *)b)->fingerprint;
    return (left > right) - (left < right);
}

static gpulap_status add_node(struct plan *plan, struct visit *visit, const CUgraphNode *after,
                              size_t count, uint32_t previous, CUgraphNode *node)
{
    CUgraphNode *dependencies = calloc(count + 1, sizeof(CUgraphNode));
    if (!dependencies)
        return fail(GPULAP_OUT_OF_MEMORY);
    for (size_t i = 0; i < count; i++)
        dependencies[i] = after[i];
    if (previous != NO_MARK)
        dependencies[count++] = plan->marks[previous].node;
    gpulap_status status =
        CALL(visit, GraphAddEventRecordNode, node, plan->graph, dependencies, count, plan->scratch);
    free(dependencies);
    return status;
}

static gpulap_status add_mark(struct plan *plan, struct visit *visit, const CUgraphNode *after,
                              size_t after_count, uint32_t previous)
{
    struct planned_mark mark = {.previous = previous, .is_root = after_count == 0};
    TRY(GROW(plan->marks, plan->mark_count));
    TRY(add_node(plan, visit, after, after_count, previous, &mark.node));

    mark.is_near_launch = mark.is_root;
    if (previous == NO_MARK) {
        plan->is_branched |= plan->mark_count > 0;
    } else {
        struct planned_mark *before = &plan->marks[previous];
        mark.is_near_launch |= before->is_root;
        plan->is_branched |= before->has_next;
        before->has_next = true;
    }
    plan->fingerprint += fingerprint(&mark.node, 1);
    plan->marks[plan->mark_count++] = mark;
    return GPULAP_OK;
}

/* Two marks at one point would run 1.3 us apart and shorten the span after them, so they share. */
gpulap_status gpulap__plan_mark(struct plan *plan, struct visit *visit, const CUgraphNode *after,
                                size_t after_count, uint32_t previous, uint32_t *mark)
{
    struct point key = {fingerprint(after, after_count), NO_MARK};
    struct point **point = tfind(&key, &plan->marks_by_point, compare_points);
    if (!point) {
        struct point *made = malloc(sizeof *made);
        if (made) {
            *made = key;
            point = tsearch(made, &plan->marks_by_point, compare_points);
        }
        if (!point) {
            free(made);
            return fail(GPULAP_OUT_OF_MEMORY);
        }
    }
    if ((*point)->mark == NO_MARK) {
        TRY(add_mark(plan, visit, after, after_count, previous));
        (*point)->mark = plan->mark_count - 1;
    }
    *mark = (*point)->mark;
    return GPULAP_OK;
}

gpulap_status gpulap__plan_add_span(struct plan *plan, struct planned_span span)
{
    TRY(GROW(plan->spans, plan->span_count));
    plan->spans[plan->span_count++] = span;
    return GPULAP_OK;
}

gpulap_status gpulap__plan_check_room(const gpulap_queue *queue, size_t spans, size_t marks)
{
    size_t capacity = queue->pool.capacity;
    if (spans <= capacity && marks <= 2 * capacity)
        return GPULAP_OK;
    return fail_saying(GPULAP_LIMIT, "The graph has more spans than the queue can hold; raise its "
                                     "capacity to the spans of all replays in flight.");
}
