#include "graph/topology.h"

enum {
    NODE_TYPE_CONDITIONAL = 13 /* Not in the 12.0 headers. */
};

gpulap_status gpulap__graph_result(struct visit *visit, CUresult result, const char *call)
{
    if (result != CUDA_ERROR_INVALID_VALUE)
        return visit_result(visit, result, call);
    return fail_with((gpulap_error){.status = GPULAP_INVALID_HANDLE,
                                    .cause = GPULAP_CAUSE_GRAPH_MISMATCH,
                                    .cu_result = (int)result,
                                    .call = call});
}

static gpulap_status allocate(struct nodes *nodes)
{
    nodes->items = calloc(nodes->count, sizeof(CUgraphNode));
    return nodes->items ? GPULAP_OK : fail(GPULAP_OUT_OF_MEMORY);
}

gpulap_status gpulap__graph_nodes(struct visit *visit, CUgraph graph, struct nodes *nodes)
{
    *nodes = (struct nodes){0};
    TRY(GRAPH_CALL(visit, GraphGetNodes, graph, NULL, &nodes->count));
    if (nodes->count == 0)
        return GPULAP_OK;
    TRY(allocate(nodes));
    return GRAPH_CALL(visit, GraphGetNodes, graph, nodes->items, &nodes->count);
}

static gpulap_status get_dependencies(struct visit *visit, CUgraphNode node, struct nodes *nodes)
{
    const struct driver *cu = visit->cu;
    CUresult result =
        cu->GraphNodeGetDependencies_12030
            ? cu->GraphNodeGetDependencies_12030(node, nodes->items, nodes->edges, &nodes->count)
            : cu->GraphNodeGetDependencies(node, nodes->items, &nodes->count);
    return visit_result(visit, result, "cuGraphNodeGetDependencies");
}

gpulap_status gpulap__node_dependencies(struct visit *visit, CUgraphNode node, struct nodes *nodes)
{
    *nodes = (struct nodes){0};
    TRY(get_dependencies(visit, node, nodes));
    if (nodes->count == 0)
        return GPULAP_OK;
    TRY(allocate(nodes));
    nodes->edges = calloc(nodes->count, sizeof *nodes->edges);
    return nodes->edges ? get_dependencies(visit, node, nodes) : fail(GPULAP_OUT_OF_MEMORY);
}

void gpulap__nodes_free(struct nodes *nodes)
{
    free(nodes->items);
    free(nodes->edges);
}

bool gpulap__node_holds_graph(CUgraphNodeType type)
{
    return type == CU_GRAPH_NODE_TYPE_GRAPH || (int)type == NODE_TYPE_CONDITIONAL;
}

/* NULL if the driver will not say. */
static const char *kernel_name(const struct driver *cu, CUgraphNode node)
{
    CUDA_KERNEL_NODE_PARAMS_v2 params = {0};
    const char *name = NULL;
    if (!cu->FuncGetName_12030 || !cu->KernelGetName_12030 ||
        cu->GraphKernelNodeGetParams(node, &params) != CUDA_SUCCESS)
        return NULL;
    CUresult result = params.func ? cu->FuncGetName_12030(&name, params.func)
                                  : cu->KernelGetName_12030(&name, params.kern);
    return result == CUDA_SUCCESS && strlen(name) <= GPULAP_MAX_LABEL_BYTES ? name : NULL;
}

const char *gpulap__node_name(struct visit *visit, CUgraphNode node, CUgraphNodeType type,
                              char **owned)
{
    static const char *const kinds[] = {
        [CU_GRAPH_NODE_TYPE_KERNEL] = "kernel",
        [CU_GRAPH_NODE_TYPE_MEMCPY] = "memcpy",
        [CU_GRAPH_NODE_TYPE_MEMSET] = "memset",
        [CU_GRAPH_NODE_TYPE_HOST] = "host function",
        [CU_GRAPH_NODE_TYPE_GRAPH] = "child graph",
        [CU_GRAPH_NODE_TYPE_EMPTY] = "empty",
        [CU_GRAPH_NODE_TYPE_WAIT_EVENT] = "event wait",
        [CU_GRAPH_NODE_TYPE_EVENT_RECORD] = "event record",
        [CU_GRAPH_NODE_TYPE_EXT_SEMAS_SIGNAL] = "semaphore signal",
        [CU_GRAPH_NODE_TYPE_EXT_SEMAS_WAIT] = "semaphore wait",
        [CU_GRAPH_NODE_TYPE_MEM_ALLOC] = "allocation",
        [CU_GRAPH_NODE_TYPE_MEM_FREE] = "free",
        [CU_GRAPH_NODE_TYPE_BATCH_MEM_OP] = "memory operations",
        [NODE_TYPE_CONDITIONAL] = "conditional",
    };
    const char *name = type == CU_GRAPH_NODE_TYPE_KERNEL ? kernel_name(visit->cu, node) : NULL;
    *owned = name ? gpulap__demangle(name) : NULL;
    if (*owned && strlen(*owned) <= GPULAP_MAX_LABEL_BYTES)
        return *owned;
    return name ? name : (size_t)type < COUNT_OF(kinds) ? kinds[type] : "node";
}
