/**
 * @file
 * Spans inside CUDA graphs, with a result for each span of each replay, whoever launches it.
 *
 * A span that is begun and ended during a capture needs nothing from this header. A reading is the
 * time that its work takes in the unmarked graph: the marks' own cost is taken off.
 *
 * A queue's first span in a graph measures that cost, and can wait for kernels that are running.
 */
#ifndef GPULAP_GRAPH_H
#define GPULAP_GRAPH_H

#include <gpulap/queue.h>

#ifdef __cplusplus
extern "C" {
#endif

/**
 * Puts a span around every node of @p cugraph, for executables instantiated from now on.
 *
 * A span is labelled with its kernel's name (from CUDA 12.3) or else its node's kind, and tagged
 * with the node's place in `cuGraphGetNodes`. Child, conditional and memory nodes are timed as
 * wholes. Captured spans stay, and enclose their nodes' spans. Every edge of the graph stays too.
 *
 * @param queue   Where the results will arrive.
 * @param cugraph The graph, which gains kernel nodes. After a failure it runs as it did before.
 * @param instantiate_flags Not used: any flags work.
 */
GPULAP_API gpulap_status gpulap_graph_time_nodes(gpulap_queue *queue, CUgraph cugraph,
                                                 unsigned long long instantiate_flags);

/**
 * Optional: one executable whose launches gpulap is told of, for one thread at a time.
 *
 * The results of such a launch have its stream, the time when it was enqueued, and its number as
 * their replay. They count as pending from the launch on, and wake a loop as the replay ends.
 */
typedef struct gpulap_graph gpulap_graph;

/**
 * Ties the spans that @p queue put into @p cugraph to an executable.
 *
 * @param queue      The queue whose spans they are.
 * @param cugraph    The graph, which may be destroyed afterwards.
 * @param executable Instantiated from @p cugraph after its spans went in, and not updated yet.
 * @param[out] graph The tie; NULL on failure.
 */
GPULAP_API gpulap_status gpulap_graph_create(gpulap_queue *queue, CUgraph cugraph,
                                             CUgraphExec executable, gpulap_graph **graph);

/** Frees @p graph only. Replays in flight still deliver their results. NULL is harmless. */
GPULAP_API void gpulap_graph_destroy(gpulap_graph *graph);

/**
 * Launches a replay: the before call, `cuGraphLaunch` and the after call.
 *
 * @retval GPULAP_NOT_TIMED The replay was launched, but the before call failed; the rest of
 *                          gpulap_last_error() says why. While the queue and its context are
 *                          alive, the results still come, as those of any other launch.
 * @return After any other failure, nothing was launched.
 */
GPULAP_API gpulap_status gpulap_graph_launch(gpulap_graph *graph, CUstream stream);

/**
 * Tells of one launch of your own on @p stream. Whatever the status, you may launch, and must then
 * call gpulap_graph_after_launch().
 */
GPULAP_API gpulap_status gpulap_graph_before_launch(gpulap_graph *graph, CUstream stream);

/**
 * Ends what gpulap_graph_before_launch() began. If there was no launch, its spans stay pending, and
 * the executable's next replay is taken for it. A told launch on the same stream cancels them.
 */
GPULAP_API gpulap_status gpulap_graph_after_launch(gpulap_graph *graph);

#ifdef __cplusplus
}
#endif

#endif
