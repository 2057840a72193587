/* A span around every node of a finished graph. */
#include "graph/plan.h"
#include "graph/topology.h"

struct step {
    CUgraphNode node;
    uint32_t position;   /* In cuGraphGetNodes. */
    struct label *label; /* NULL for a mark of our own. */
    struct nodes dependencies;
    size_t dependencies_seen;
    struct step *needed_by; /* During the walk. */
    uint32_t stop;
};

/* Sorted by node, for lookup. */
struct steps {
    struct step *items;
    size_t count, work_count;
};

static int compare_steps(const void *a, const void *b)
{
    uintptr_t left = (uintptr_t)((const struct step *)a)->node;
    uintptr_t right = (uintptr_t)((const struct step *)b)->node;
    return (left > right) - (left < right);
}

static struct step *find_step(const struct steps *steps, CUgraphNode node)
{
    struct step key = {.node = node};
    return bsearch(&key, steps->items, steps->count, sizeof key, compare_steps);
}

static gpulap_status survey(gpulap_queue *queue, struct visit *visit, const struct nodes *nodes,
                            struct steps *steps)
{
    steps->items = calloc(nodes->count, sizeof *steps->items);
    if (!steps->items)
        return fail(GPULAP_OUT_OF_MEMORY);
    for (uint32_t i = 0; i < nodes->count; i++) {
        struct step *step = &steps->items[steps->count++];
        *step = (struct step){.node = nodes->items[i], .position = i, .stop = NO_MARK};
        bool is_mark;
        TRY(gpulap__node_records(visit, step->node, queue->plans->scratch, &is_mark));
        if (is_mark)
            continue;
        const char *name;
        TRY(gpulap__node_name(visit, step->node, &name));
        TRY(gpulap__labels_intern(&queue->labels, name, &step->label));
        TRY(gpulap__node_dependencies(visit, step->node, &step->dependencies));
        steps->work_count++;
    }
    qsort(steps->items, steps->count, sizeof *steps->items, compare_steps);
    return GPULAP_OK;
}

/* Its dependencies have their spans already. The chain follows the first of them. */
static gpulap_status add_span(struct plan *plan, struct visit *visit, const struct steps *steps,
                              struct step *step)
{
    const struct nodes *after = &step->dependencies;
    uint32_t previous = after->count ? find_step(steps, after->items[0])->stop : NO_MARK;
    struct planned_span span = {.label = step->label, .tag = step->position};
    TRY(gpulap__plan_mark(plan, visit, after->items, after->count, previous, &span.start));
    TRY(gpulap__plan_mark(plan, visit, &step->node, 1, span.start, &span.stop));
    step->stop = span.stop;
    span.ending = plan->ended_count++;
    return gpulap__plan_add_span(plan, span);
}

/* Depth first, dependencies before dependents, and without recursion: graphs run deep. */
static gpulap_status walk(struct plan *plan, struct visit *visit, const struct steps *steps,
                          struct step *step)
{
    while (step) {
        if (!step->label || step->stop != NO_MARK) {
            step = step->needed_by;
        } else if (step->dependencies_seen < step->dependencies.count) {
            struct step *dependency =
                find_step(steps, step->dependencies.items[step->dependencies_seen++]);
            dependency->needed_by = step;
            step = dependency;
        } else {
            TRY(add_span(plan, visit, steps, step));
        }
    }
    return GPULAP_OK;
}

static gpulap_status add_spans(gpulap_queue *queue, struct visit *visit, CUgraph graph,
                               const struct nodes *nodes, const struct steps *steps)
{
    struct plan *plan;
    TRY(gpulap__plan_find_or_make(queue->plans, visit, graph, &plan));
    if (plan->times_all_nodes)
        return fail_because(GPULAP_INVALID_STATE, GPULAP_CAUSE_ALREADY_TIMED);
    uint32_t spans_before = plan->span_count;
    gpulap_status status = gpulap__plan_check_room(queue, spans_before + steps->work_count, 0);
    for (size_t i = 0; i < nodes->count && status == GPULAP_OK; i++) {
        struct step *step = find_step(steps, nodes->items[i]);
        step->needed_by = NULL;
        status = walk(plan, visit, steps, step);
    }
    if (status == GPULAP_OK)
        plan->times_all_nodes = true;
    else
        plan->span_count = spans_before; /* The marks are harmless, and a retry reuses them. */
    return status;
}

gpulap_status gpulap_graph_time_nodes(gpulap_queue *queue, CUgraph cugraph,
                                      unsigned long long instantiate_flags)
{
    if (!queue || !cugraph)
        return fail_null();
    if (instantiate_flags & CUDA_GRAPH_INSTANTIATE_FLAG_DEVICE_LAUNCH)
        return fail_because(GPULAP_UNSUPPORTED, GPULAP_CAUSE_DEVICE_LAUNCHED);
    struct visit visit;
    TRY(visit_begin(&visit, queue->member.context));
    struct nodes nodes = {0};
    struct steps steps = {0};
    gpulap_status status = visit_prepare(&visit);
    if (status == GPULAP_OK)
        status = gpulap__graph_nodes(&visit, cugraph, &nodes);
    if (status == GPULAP_OK && nodes.count == 0)
        status = fail_argument("The graph has no nodes to time.");
    pthread_mutex_lock(&queue->plans->lock);
    if (status == GPULAP_OK)
        status = survey(queue, &visit, &nodes, &steps);
    if (status == GPULAP_OK)
        status = add_spans(queue, &visit, cugraph, &nodes, &steps);
    pthread_mutex_unlock(&queue->plans->lock);
    visit_end(&visit);

    for (size_t i = 0; i < steps.count; i++)
        free(steps.items[i].dependencies.items);
    free(steps.items);
    free(nodes.items);
    return status;
}
