/**
 * @file
 * Spans inside CUDA graphs, with a result for each span of each replay.
 *
 * 1. Put spans into a graph: begin and end them during its capture, or call
 *    gpulap_graph_time_nodes().
 * 2. Instantiate the graph, and keep it.
 * 3. Tie the two together with gpulap_graph_create().
 * 4. Replay with gpulap_graph_launch(), and take the results from the queue.
 *
 * A launch that gpulap is not told about runs as usual and gives no results.
 */
#ifndef GPULAP_GRAPH_H
#define GPULAP_GRAPH_H

#include <gpulap/queue.h>

#ifdef __cplusplus
extern "C" {
#endif

/** The spans of one executable graph, for one thread at a time. */
typedef struct gpulap_graph gpulap_graph;

/** A queue remembers the spans of this many graphs, the latest, for gpulap_graph_create(). */
#define GPULAP_MAX_GRAPHS 4096

/**
 * Puts a span around every node of @p cugraph, for executables instantiated from now on.
 *
 * A span is labelled with its kernel's name (from CUDA 12.3) or else its node's kind, and tagged
 * with the node's place in `cuGraphGetNodes`. Child, conditional and memory nodes are timed as
 * wholes. No edge of the graph changes.
 *
 * @param queue   Where the results will arrive.
 * @param cugraph The graph, which gains event nodes.
 * @param instantiate_flags The flags that it will be instantiated with.
 * @retval GPULAP_UNSUPPORTED A conditional body or a graph for device launch, which cannot hold
 *                            event nodes. The graph is untouched.
 */
GPULAP_API gpulap_status gpulap_graph_time_nodes(gpulap_queue *queue, CUgraph cugraph,
                                                 unsigned long long instantiate_flags);

/**
 * Ties the spans that @p queue put into @p cugraph to an @p executable instantiated from it.
 * Both must live for as long as replays are timed. Each executable needs its own ::gpulap_graph.
 */
GPULAP_API gpulap_status gpulap_graph_create(gpulap_queue *queue, CUgraph cugraph,
                                             CUgraphExec executable, gpulap_graph **graph);

/** Frees @p graph only. Replays in flight still deliver their results. NULL is harmless. */
GPULAP_API void gpulap_graph_destroy(gpulap_graph *graph);

/**
 * Launches a timed replay: the before call, `cuGraphLaunch` and the after call.
 *
 * @retval GPULAP_NOT_TIMED The replay was launched but gives no results, as when the queue is full.
 *                          The rest of gpulap_last_error() says why.
 * @return After any other failure, nothing was launched.
 */
GPULAP_API gpulap_status gpulap_graph_launch(gpulap_graph *graph, CUstream stream);

/**
 * Readies the executable for one launch of your own on @p stream, and counts a replay.
 * Whatever the status, you may launch, and must then call gpulap_graph_after_launch().
 */
GPULAP_API gpulap_status gpulap_graph_before_launch(gpulap_graph *graph, CUstream stream);

/** Hands the replay's spans to the queue. If there was no launch, says so and withdraws them. */
GPULAP_API gpulap_status gpulap_graph_after_launch(gpulap_graph *graph);

#ifdef __cplusplus
}
#endif

#endif
