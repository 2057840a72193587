/* Questions about a CUgraph, asked in a way that suits every driver. */
#pragma once

#include "visit.h"

struct nodes {
    CUgraphNode *items; /* For `free`, even after a failure. */
    size_t count;
};

gpulap_status gpulap__graph_nodes(struct visit *visit, CUgraph graph, struct nodes *nodes);
gpulap_status gpulap__node_dependencies(struct visit *visit, CUgraphNode node, struct nodes *nodes);

gpulap_status gpulap__node_records(struct visit *visit, CUgraphNode node, CUevent event,
                                   bool *does);

/* The kernel's name, or else the node's kind. */
gpulap_status gpulap__node_name(struct visit *visit, CUgraphNode node, const char **name);

gpulap_status gpulap__graph_refuse_conditional_body(struct visit *visit, CUgraph graph);

/* Passes on a status, except that the driver's word for a dead graph or node becomes a typed one.
 */
gpulap_status gpulap__graph_result(struct visit *visit, CUresult result, const char *call);

#define GRAPH_CALL(visit, name, ...)                                                               \
    gpulap__graph_result(visit, (visit)->cu->name(__VA_ARGS__), "cu" #name)
