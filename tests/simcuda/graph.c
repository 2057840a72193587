/* Graphs and their executables. A node's dependencies always come before it. Neither keeps its
 * events alive. */
#include "sim.h"

struct CUgraph_st {
    CUgraph next;
    CUcontext context;
    uint64_t serial;
    struct node_set nodes;
    CUgraph body; /* Of its conditional node. */
    bool is_clonable;
};

struct CUgraphExec_st {
    CUcontext context;
    CUgraph source;
    uint64_t source_serial;
    size_t count;
    int64_t duration_ns;
    struct step {
        int64_t end_ns;
        CUevent event;
    } steps[];
};

static CUgraph graphs;
static uint64_t last_serial;

static void append(struct node_set *set, CUgraphNode node)
{
    set->items = realloc(set->items, (set->count + 1) * sizeof(CUgraphNode));
    if (!set->items)
        abort();
    set->items[set->count++] = node;
}

void sim_set_add(struct node_set *set, const CUgraphNode *nodes, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        size_t known = 0;
        while (known < set->count && set->items[known] != nodes[i])
            known++;
        if (known == set->count)
            append(set, nodes[i]);
    }
}

static CUresult list(const struct node_set *set, CUgraphNode *nodes, size_t *count)
{
    for (size_t i = 0; nodes && i < set->count && i < *count; i++)
        nodes[i] = set->items[i];
    *count = set->count;
    return CUDA_SUCCESS;
}

static CUresult check_alive(CUgraph graph)
{
    for (CUgraph known = graphs; known; known = known->next)
        if (known == graph)
            return CUDA_SUCCESS;
    return CUDA_ERROR_INVALID_VALUE;
}

CUgraph sim_new_graph(void)
{
    CUgraph graph = sim_allocate(sizeof *graph);
    *graph = (struct CUgraph_st){.next = graphs, .serial = ++last_serial, .is_clonable = true};
    if (sim_current(&graph->context) == CUDA_SUCCESS)
        graph->context->objects++;
    return graphs = graph;
}

void sim_free_graph(CUgraph graph)
{
    for (CUgraph body; graph; graph = body) {
        CUgraph *link = &graphs;
        while (*link != graph)
            link = &(*link)->next;
        *link = graph->next;
        for (size_t i = 0; i < graph->nodes.count; i++) {
            free(graph->nodes.items[i]->dependencies.items);
            free(graph->nodes.items[i]);
        }
        if (graph->context)
            graph->context->objects--;
        body = graph->body;
        free(graph->nodes.items);
        free(graph);
    }
}

CUgraphNode sim_add_node(CUgraph graph, CUgraphNodeType type, const CUgraphNode *dependencies,
                         size_t count)
{
    CUgraphNode node = sim_allocate(sizeof *node);
    *node = (struct CUgraphNode_st){.graph = graph, .index = graph->nodes.count, .type = type};
    sim_set_add(&node->dependencies, dependencies, count);
    if (node->dependencies.count != count)
        abort();
    append(&graph->nodes, node);
    return node;
}

/* Gives the time that the graph takes. Steps, if any, get the times at which its nodes end. */
static int64_t schedule(CUgraph graph, struct step *steps)
{
    int64_t total = 0;
    for (size_t i = 0; i < graph->nodes.count; i++) {
        CUgraphNode node = graph->nodes.items[i];
        int64_t start = 0;
        for (size_t d = 0; d < node->dependencies.count; d++) {
            CUgraphNode before = node->dependencies.items[d];
            int64_t ready = steps[before->index].end_ns + (before->event ? CHAIN_STEP : 0);
            start = ready > start ? ready : start;
        }
        steps[i].end_ns = start + node->duration_ns;
        total = steps[i].end_ns > total ? steps[i].end_ns : total;
    }
    return total;
}

CUresult cuGraphCreate(CUgraph *graph, unsigned flags)
{
    ENTER();
    (void)flags;
    *graph = sim_new_graph();
    return CUDA_SUCCESS;
}

/* The clone is empty: gpulap only asks whether there can be one. */
CUresult cuGraphClone(CUgraph *clone, CUgraph graph)
{
    ENTER();
    TRY(check_alive(graph));
    if (!graph->is_clonable)
        return CUDA_ERROR_NOT_SUPPORTED;
    *clone = sim_new_graph();
    return CUDA_SUCCESS;
}

CUresult cuGraphDestroy(CUgraph graph)
{
    ENTER_TO_UNDO();
    TRY(check_alive(graph));
    sim_free_graph(graph);
    return CUDA_SUCCESS;
}

CUresult cuGraphGetNodes(CUgraph graph, CUgraphNode *nodes, size_t *count)
{
    ENTER();
    TRY(check_alive(graph));
    return list(&graph->nodes, nodes, count);
}

CUresult cuGraphNodeGetType(CUgraphNode node, CUgraphNodeType *type)
{
    ENTER();
    *type = node->type;
    return CUDA_SUCCESS;
}

CUresult sim_dependencies_v2(CUgraphNode node, CUgraphNode *nodes, void *edges, size_t *count)
{
    enum {
        LOSSY_QUERY = 402
    };
    ENTER();
    if (nodes && !edges && node->has_programmatic_edge)
        return (CUresult)LOSSY_QUERY;
    return list(&node->dependencies, nodes, count);
}

CUresult sim_dependencies_v1(CUgraphNode node, CUgraphNode *nodes, size_t *count)
{
    return sim_dependencies_v2(node, nodes, NULL, count);
}

CUresult cuGraphKernelNodeGetParams(CUgraphNode node, CUDA_KERNEL_NODE_PARAMS *params)
{
    ENTER();
    params->func = node->function;
    params->extra = (void **)&node->duration_ns;
    return CUDA_SUCCESS;
}

/* Both know one attribute: whether the kernel is device-updatable. */
CUresult cuGraphKernelNodeSetAttribute(CUgraphNode node, CUkernelNodeAttrID id,
                                       const CUkernelNodeAttrValue *value)
{
    ENTER();
    (void)id;
    node->is_device_updatable = value->pad[0];
    node->graph->is_clonable &= !node->is_device_updatable;
    return CUDA_SUCCESS;
}

CUresult cuGraphKernelNodeGetAttribute(CUgraphNode node, CUkernelNodeAttrID id,
                                       CUkernelNodeAttrValue *value)
{
    ENTER();
    (void)id;
    value->pad[0] = (char)node->is_device_updatable;
    return CUDA_SUCCESS;
}

/* Takes parameters that came from cuGraphKernelNodeGetParams. */
CUresult cuGraphAddKernelNode(CUgraphNode *node, CUgraph graph, const CUgraphNode *dependencies,
                              size_t count, const CUDA_KERNEL_NODE_PARAMS *params)
{
    ENTER();
    *node = sim_add_node(graph, CU_GRAPH_NODE_TYPE_KERNEL, dependencies, count);
    (*node)->function = params->func;
    (*node)->duration_ns = *(int64_t *)params->extra;
    return CUDA_SUCCESS;
}

CUresult cuGraphAddEventRecordNode(CUgraphNode *node, CUgraph graph,
                                   const CUgraphNode *dependencies, size_t count, CUevent event)
{
    ENTER();
    *node = sim_add_node(graph, CU_GRAPH_NODE_TYPE_EVENT_RECORD, dependencies, count);
    (*node)->event = event;
    return CUDA_SUCCESS;
}

CUresult cuGraphEventRecordNodeGetEvent(CUgraphNode node, CUevent *event)
{
    ENTER();
    *event = node->event;
    return CUDA_SUCCESS;
}

CUresult cuGraphAddChildGraphNode(CUgraphNode *node, CUgraph graph, const CUgraphNode *dependencies,
                                  size_t count, CUgraph child)
{
    ENTER();
    *node = sim_add_node(graph, CU_GRAPH_NODE_TYPE_GRAPH, dependencies, count);
    struct step *steps = sim_allocate((child->nodes.count + 1) * sizeof *steps);
    (*node)->duration_ns = schedule(child, steps);
    free(steps);
    return CUDA_SUCCESS;
}

/* Every child is the same empty graph: gpulap only looks in it for unclonable nodes. */
CUresult cuGraphChildGraphNodeGetGraph(CUgraphNode node, CUgraph *child)
{
    static struct CUgraph_st empty;
    ENTER();
    if (check_alive(&empty) != CUDA_SUCCESS) {
        empty.next = graphs;
        graphs = &empty;
    }
    *child = &empty;
    return node->type == CU_GRAPH_NODE_TYPE_GRAPH ? CUDA_SUCCESS : CUDA_ERROR_INVALID_VALUE;
}

CUresult cuGraphAddMemAllocNode(CUgraphNode *node, CUgraph graph, const CUgraphNode *dependencies,
                                size_t count, CUDA_MEM_ALLOC_NODE_PARAMS *params)
{
    ENTER();
    params->dptr = 1;
    *node = sim_add_node(graph, CU_GRAPH_NODE_TYPE_MEM_ALLOC, dependencies, count);
    graph->is_clonable = false;
    return CUDA_SUCCESS;
}

CUresult cuGraphAddMemFreeNode(CUgraphNode *node, CUgraph graph, const CUgraphNode *dependencies,
                               size_t count, CUdeviceptr memory)
{
    ENTER();
    (void)memory;
    *node = sim_add_node(graph, CU_GRAPH_NODE_TYPE_MEM_FREE, dependencies, count);
    return CUDA_SUCCESS;
}

#if CUDA_VERSION >= 13000
CUresult cuGraphConditionalHandleCreate(CUgraphConditionalHandle *handle, CUgraph graph,
                                        CUcontext context, unsigned value, unsigned flags)
{
    (void)graph, (void)context, (void)flags;
    *handle = value;
    return CUDA_SUCCESS;
}

/* Conditional nodes only. */
CUresult cuGraphAddNode(CUgraphNode *node, CUgraph graph, const CUgraphNode *dependencies,
                        const CUgraphEdgeData *edges, size_t count, CUgraphNodeParams *params)
{
    ENTER();
    (void)edges;
    *node = sim_add_node(graph, params->type, dependencies, count);
    graph->body = sim_new_graph();
    graph->is_clonable = graph->body->is_clonable = false;
    params->conditional.phGraph_out = &graph->body;
    return CUDA_SUCCESS;
}

CUresult cuGraphAddDependencies(CUgraph graph, const CUgraphNode *from, const CUgraphNode *to,
                                const CUgraphEdgeData *edges, size_t count)
{
    ENTER();
    TRY(check_alive(graph));
    sim_set_add(&(*to)->dependencies, from, count);
    (*to)->has_programmatic_edge = edges != NULL;
    return CUDA_SUCCESS;
}

CUresult cuGraphNodeGetDependencies(CUgraphNode node, CUgraphNode *nodes, CUgraphEdgeData *edges,
                                    size_t *count)
{
    if (edges)
        edges->type = node->has_programmatic_edge ? CU_GRAPH_DEPENDENCY_TYPE_PROGRAMMATIC : 0;
    return sim_dependencies_v2(node, nodes, edges, count);
}
#endif

static void load(CUgraphExec executable, CUgraph graph)
{
    executable->duration_ns = schedule(graph, executable->steps);
    for (size_t i = 0; i < executable->count; i++)
        executable->steps[i].event = graph->nodes.items[i]->event;
}

CUresult cuGraphInstantiateWithFlags(CUgraphExec *executable, CUgraph graph,
                                     unsigned long long flags)
{
    ENTER();
    (void)flags;
    CUcontext context;
    TRY(sim_current(&context));
    size_t count = graph->nodes.count;
    CUgraphExec made = *executable = sim_allocate(sizeof *made + count * sizeof(struct step));
    *made = (struct CUgraphExec_st){context, graph, graph->serial, count, 0};
    context->objects++;
    load(made, graph);
    return CUDA_SUCCESS;
}

/* It takes the new graph's events, but goes on knowing its nodes by the old one's handles. */
CUresult cuGraphExecUpdate(CUgraphExec executable, CUgraph graph, CUgraphExecUpdateResultInfo *info)
{
    ENTER();
    (void)info;
    if (graph->nodes.count != executable->count)
        return CUDA_ERROR_GRAPH_EXEC_UPDATE_FAILURE;
    load(executable, graph);
    return CUDA_SUCCESS;
}

CUresult cuGraphExecEventRecordNodeSetEvent(CUgraphExec executable, CUgraphNode node, CUevent event)
{
    ENTER();
    TRY(check_alive(executable->source));
    if (executable->source->serial != executable->source_serial ||
        node->graph != executable->source || node->index >= executable->count)
        return CUDA_ERROR_INVALID_VALUE;
    executable->steps[node->index].event = event;
    return CUDA_SUCCESS;
}

CUresult cuGraphExecDestroy(CUgraphExec executable)
{
    ENTER_TO_UNDO();
    executable->context->objects--;
    free(executable);
    return CUDA_SUCCESS;
}

CUresult cuGraphLaunch(CUgraphExec executable, CUstream stream)
{
    ENTER();
    TRY(sim_find_stream(&stream));
    TRY(sim_outside_capture(stream));
    int64_t now = sim_now();
    for (size_t i = 0; i < executable->count; i++)
        if (executable->steps[i].event)
            sim_enqueue(stream, (struct op){.enqueued_ns = now,
                                            .stamp = sim_restamp(executable->steps[i].event),
                                            .stamp_offset_ns = executable->steps[i].end_ns});
    sim_enqueue(stream, (struct op){.enqueued_ns = now, .duration_ns = executable->duration_ns});
    return CUDA_SUCCESS;
}
