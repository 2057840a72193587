#include "graph/topology.h"

enum {
    NODE_TYPE_CONDITIONAL = 13,
    ATTRIBUTE_DEVICE_UPDATABLE = 13
}; /* Not in the 12.0 headers. */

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

static gpulap_status get_dependencies(struct visit *visit, CUgraphNode node, struct nodes *nodes,
                                      CUgraphEdgeData *edges)
{
    const struct driver *cu = visit->cu;
    CUresult result =
        cu->GraphNodeGetDependencies_12030
            ? cu->GraphNodeGetDependencies_12030(node, nodes->items, edges, &nodes->count)
            : cu->GraphNodeGetDependencies(node, nodes->items, &nodes->count);
    return visit_result(visit, result, "cuGraphNodeGetDependencies");
}

gpulap_status gpulap__node_dependencies(struct visit *visit, CUgraphNode node, struct nodes *nodes)
{
    *nodes = (struct nodes){0};
    TRY(get_dependencies(visit, node, nodes, NULL));
    if (nodes->count == 0)
        return GPULAP_OK;
    TRY(allocate(nodes));
    /* Not needed, but without somewhere to put it a programmatic edge makes the call fail. */
    CUgraphEdgeData *edges = calloc(nodes->count, sizeof *edges);
    gpulap_status status =
        edges ? get_dependencies(visit, node, nodes, edges) : fail(GPULAP_OUT_OF_MEMORY);
    free(edges);
    return status;
}

gpulap_status gpulap__node_records(struct visit *visit, CUgraphNode node, CUevent event, bool *does)
{
    CUgraphNodeType type;
    CUevent recorded = NULL;
    TRY(CALL(visit, GraphNodeGetType, node, &type));
    if (type == CU_GRAPH_NODE_TYPE_EVENT_RECORD)
        TRY(CALL(visit, GraphEventRecordNodeGetEvent, node, &recorded));
    *does = recorded && recorded == event;
    return GPULAP_OK;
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

gpulap_status gpulap__node_name(struct visit *visit, CUgraphNode node, const char **name)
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
    CUgraphNodeType type;
    TRY(CALL(visit, GraphNodeGetType, node, &type));
    *name = type == CU_GRAPH_NODE_TYPE_KERNEL ? kernel_name(visit->cu, node) : NULL;
    if (!*name)
        *name = (size_t)type < COUNT_OF(kinds) ? kinds[type] : "node";
    return GPULAP_OK;
}

/* A driver that does not know the attribute has no such kernels. */
static bool is_device_updatable(const struct driver *cu, CUgraphNode kernel)
{
    CUkernelNodeAttrValue value = {0};
    CUresult result = cu->GraphKernelNodeGetAttribute(
        kernel, (CUkernelNodeAttrID)ATTRIBUTE_DEVICE_UPDATABLE, &value);
    int is_set; /* The first field of its member of the union. */
    memcpy(&is_set, &value, sizeof is_set);
    return result == CUDA_SUCCESS && is_set;
}

/* Looks for a memory, conditional or device-updatable node, in child graphs too. */
// NOLINTNEXTLINE(misc-no-recursion)
static gpulap_status find_unclonable(struct visit *visit, CUgraph graph, bool *is_found)
{
    struct nodes nodes;
    gpulap_status status = gpulap__graph_nodes(visit, graph, &nodes);
    for (size_t i = 0; status == GPULAP_OK && !*is_found && i < nodes.count; i++) {
        CUgraphNodeType type = CU_GRAPH_NODE_TYPE_EMPTY;
        CUgraph child = NULL;
        status = CALL(visit, GraphNodeGetType, nodes.items[i], &type);
        *is_found =
            type == CU_GRAPH_NODE_TYPE_MEM_ALLOC || type == CU_GRAPH_NODE_TYPE_MEM_FREE ||
            (int)type == NODE_TYPE_CONDITIONAL ||
            (type == CU_GRAPH_NODE_TYPE_KERNEL && is_device_updatable(visit->cu, nodes.items[i]));
        if (type == CU_GRAPH_NODE_TYPE_GRAPH)
            status = CALL(visit, GraphChildGraphNodeGetGraph, nodes.items[i], &child);
        if (child)
            status = find_unclonable(visit, child, is_found);
    }
    free(nodes.items);
    return status;
}

/* A body accepts event nodes, and then its parent will not instantiate. The only sign beforehand is
 * that it cannot be cloned, though none of its nodes gives a reason. */
gpulap_status gpulap__graph_refuse_conditional_body(struct visit *visit, CUgraph graph)
{
    CUgraph clone;
    CUresult result = visit->cu->GraphClone(&clone, graph);
    if (result == CUDA_SUCCESS)
        return CALL(visit, GraphDestroy, clone);
    if (result != CUDA_ERROR_NOT_SUPPORTED)
        return gpulap__graph_result(visit, result, "cuGraphClone");
    bool has_reason = false;
    TRY(find_unclonable(visit, graph, &has_reason));
    return has_reason ? GPULAP_OK : fail_because(GPULAP_UNSUPPORTED, GPULAP_CAUSE_CONDITIONAL_BODY);
}
