/* A span around every node of a finished graph.
 *
 * The edit only adds nodes and edges: a stamp goes beside the edge that it times, and the driver
 * drops the edge that this makes needless. So every ordering stays, and graphs that forbid removals
 * can be timed too. Captured marks move to the new plan, and executables that were made before keep
 * the old one. */
#include "graph/survey.h"

#include <gpulap/graph.h>

/* Where a node stands among the new plan's marks. */
struct placing {
    struct label *label;  /* NULL for a stamp. */
    uint32_t start, stop; /* A stamp has only a stop: itself. */
};

struct job {
    struct edit edit;
    CUgraph graph;
    struct survey survey;
    struct plan *plan;
    struct placing *placings; /* By position. */
    /* For each mark. There are at most two for each node. */
    struct stamp_site {
        const struct surveyed_node *existing; /* Or NULL for a new one. */
        const struct surveyed_node *after;    /* The work that it ends, if any. */
        CUgraphNode handle;
    } * stamps;
    struct link *links;   /* Room for any one mark's. */
    CUgraphNode *handles; /* Likewise. */
};

static struct placing *placing_of(const struct job *job, const struct surveyed_node *node)
{
    return &job->placings[node->position];
}

static uint32_t stop_of_dependency(const struct job *job, const struct surveyed_node *node,
                                   size_t i)
{
    return placing_of(job, gpulap__survey_dependency(&job->survey, node, i))->stop;
}

static gpulap_status name_nodes(struct job *job)
{
    for (uint32_t i = 0; i < job->survey.count; i++) {
        const struct surveyed_node *node = job->survey.order[i];
        if (node->stamp.plan && node->stamp.plan->times_all_nodes)
            return fail_because(GPULAP_INVALID_STATE, GPULAP_CAUSE_ALREADY_TIMED);
        if (node->stamp.plan)
            continue;
        char *owned;
        const char *name = gpulap__node_name(job->edit.visit, node->handle, node->type, &owned);
        gpulap_status status = gpulap__labels_intern(&job->edit.graphs->queue->labels, name,
                                                     &placing_of(job, node)->label);
        free(owned);
        TRY(status);
    }
    return GPULAP_OK;
}

static gpulap_status add_mark(struct job *job, struct stamp_site stamp, size_t link_count,
                              uint32_t *mark)
{
    *mark = job->plan->mark_count;
    job->stamps[*mark] = stamp;
    return gpulap__plans_add_mark(&job->edit.graphs->plans, job->plan, job->links,
                                  (uint32_t)link_count);
}

/* A mark that follows the stops of all the node's dependencies. */
static gpulap_status add_join(struct job *job, const struct surveyed_node *node,
                              const struct surveyed_node *existing, uint32_t *mark)
{
    for (size_t i = 0; i < node->dependencies.count; i++)
        job->links[i] = (struct link){.mark = stop_of_dependency(job, node, i)};
    return add_mark(job, (struct stamp_site){.existing = existing}, node->dependencies.count, mark);
}

/* The captured stamp that marks the end of this node and of no other, if there is one. */
static const struct surveyed_node *own_stamp(const struct surveyed_node *node)
{
    const struct surveyed_node *next = node->last_dependent;
    bool is_own = node->dependent_count == 1 && next->stamp.plan && next->dependencies.count == 1;
    return is_own ? next : NULL;
}

static gpulap_status plan_work(struct job *job, const struct surveyed_node *node)
{
    struct placing *placing = placing_of(job, node);
    if (node->dependencies.count == 1)
        placing->start = stop_of_dependency(job, node, 0);
    else
        TRY(add_join(job, node, NULL, &placing->start));

    job->links[0] = (struct link){.mark = placing->start,
                                  .has_work = true,
                                  .has_graph = gpulap__node_holds_graph(node->type)};
    for (size_t i = 0; i < node->dependencies.count; i++)
        job->links[0].cuts_overlap |= nodes_overlap(&node->dependencies, i);
    const struct surveyed_node *stamp = own_stamp(node);
    TRY(add_mark(job, (struct stamp_site){.existing = stamp, .after = node}, 1, &placing->stop));
    if (stamp)
        placing_of(job, stamp)->stop = placing->stop;
    return gpulap__plan_add_span(job->plan, (struct planned_span){.label = placing->label,
                                                                  .tag = node->position,
                                                                  .start = placing->start,
                                                                  .stop = placing->stop,
                                                                  .begun = NONE});
}

/* Moves the spans of an older plan, as far as both of their marks are still in the graph. */
static gpulap_status move_spans(struct job *job, const struct plan *old)
{
    uint32_t *moved = malloc(old->mark_count * sizeof *moved);
    if (!moved)
        return fail(GPULAP_OUT_OF_MEMORY);
    memset(moved, 0xff, old->mark_count * sizeof *moved);
    for (uint32_t i = 0; i < job->plan->mark_count; i++)
        if (job->stamps[i].existing && job->stamps[i].existing->stamp.plan == old)
            moved[job->stamps[i].existing->stamp.mark] = i;
    gpulap_status status = GPULAP_OK;
    for (uint32_t i = 0; i < old->span_count && status == GPULAP_OK; i++) {
        struct planned_span span = old->spans[i];
        span.start = moved[span.start];
        span.stop = moved[span.stop];
        if (span.start != NONE && span.stop != NONE)
            status = gpulap__plan_add_span(job->plan, span);
    }
    free(moved);
    return status;
}

static gpulap_status plan_all(struct job *job)
{
    for (uint32_t i = 0; i < job->survey.count; i++)
        job->placings[i].stop = NONE;
    for (uint32_t i = 0; i < job->survey.count; i++) {
        const struct surveyed_node *node = job->survey.order[i];
        if (!node->stamp.plan)
            TRY(plan_work(job, node));
        else if (placing_of(job, node)->stop == NONE)
            TRY(add_join(job, node, node, &placing_of(job, node)->stop));
    }
    for (uint32_t i = 0; i < job->survey.count; i++) {
        const struct slot *stamp = &job->survey.order[i]->stamp;
        if (stamp->plan && stamp->mark == 0)
            TRY(move_spans(job, stamp->plan));
    }
    return GPULAP_OK;
}

/* Makes a node wait for a mark's stamp, unless it does already. */
static gpulap_status wait_for(struct job *job, const struct surveyed_node *node, uint32_t mark)
{
    CUgraphNode stamp = job->stamps[mark].handle;
    for (size_t i = 0; i < node->dependencies.count; i++)
        if (node->dependencies.items[i] == stamp)
            return GPULAP_OK;
    return CALL(job->edit.visit, GraphAddDependencies, job->graph, &stamp, &node->handle, 1);
}

static gpulap_status put_in_stamp(struct job *job, uint32_t index)
{
    struct stamp_site *stamp = &job->stamps[index];
    const struct planned_mark *mark = &job->plan->marks[index];
    const struct link *links = links_of(job->plan, mark);
    if (stamp->existing)
        stamp->handle = stamp->existing->handle;
    if (stamp->after) {
        TRY(wait_for(job, stamp->after, links->mark));
        job->handles[0] = stamp->after->handle;
    }
    for (uint32_t i = 0; !stamp->after && i < mark->link_count; i++) {
        job->handles[i] = job->stamps[links[i].mark].handle;
        if (stamp->existing)
            TRY(wait_for(job, stamp->existing, links[i].mark));
    }
    return stamp->existing ? GPULAP_OK
                           : gpulap__edit_add_stamp(&job->edit, job->plan, index, job->graph,
                                                    job->handles, mark->link_count, &stamp->handle);
}

static gpulap_status edit_graph(struct job *job)
{
    for (uint32_t i = 0; i < job->plan->mark_count; i++)
        TRY(put_in_stamp(job, i));
    for (uint32_t i = 0; i < job->plan->mark_count; i++)
        if (job->stamps[i].existing)
            TRY(gpulap__edit_set_stamp(&job->edit, job->plan, i, 0, job->stamps[i].handle));
    return GPULAP_OK;
}

/* A stamp that the driver will not take out again is left with no span to end. */
static void undo(struct job *job)
{
    gpulap_error error = *gpulap_last_error();
    for (uint32_t i = 0; i < job->plan->mark_count; i++) {
        const struct stamp_site *stamp = &job->stamps[i];
        if (stamp->handle && stamp->existing)
            gpulap__edit_set_stamp(&job->edit, stamp->existing->stamp.plan,
                                   stamp->existing->stamp.mark, 0, stamp->handle);
        else if (stamp->handle)
            job->edit.visit->cu->GraphDestroyNode(stamp->handle);
    }
    graphs_lock(job->edit.graphs);
    gpulap__plan_remove_spans(job->plan);
    graphs_unlock(job->edit.graphs);
    gpulap__set_error(&error);
}

static gpulap_status time_nodes(struct job *job)
{
    TRY(gpulap__survey(&job->edit, job->graph, &job->survey));
    size_t count = job->survey.count;
    if (count == 0)
        return fail_argument("The graph has no nodes to time.");
    job->placings = calloc(count, sizeof *job->placings);
    job->stamps = calloc(count, 2 * sizeof *job->stamps);
    job->links = calloc(count, sizeof *job->links);
    job->handles = calloc(count, sizeof(CUgraphNode));
    if (!job->placings || !job->stamps || !job->links || !job->handles)
        return fail(GPULAP_OUT_OF_MEMORY);
    TRY(name_nodes(job));
    TRY(gpulap__edit_add_plan(&job->edit, job->graph, 0, &job->plan));

    graphs_lock(job->edit.graphs);
    gpulap_status status = plan_all(job);
    graphs_unlock(job->edit.graphs);
    if (status == GPULAP_OK)
        status = edit_graph(job);
    if (status == GPULAP_OK)
        job->plan->times_all_nodes = true;
    else
        undo(job);
    return status;
}

gpulap_status gpulap_graph_time_nodes(gpulap_queue *queue, CUgraph cugraph,
                                      unsigned long long instantiate_flags)
{
    (void)instantiate_flags;
    if (!queue || !cugraph)
        return fail_null();
    struct visit visit;
    struct job job = {.graph = cugraph};
    TRY(visit_begin(&visit, queue->member.context));
    gpulap_status status = gpulap__edit_begin(&job.edit, queue, &visit);
    if (status == GPULAP_OK) {
        status = time_nodes(&job);
        gpulap__edit_end(&job.edit);
    }
    visit_end(&visit);

    gpulap__survey_free(&job.survey);
    free(job.placings);
    free(job.stamps);
    free(job.links);
    free(job.handles);
    return status;
}
