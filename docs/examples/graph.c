/* Times every node of a graph, in one replay out of ten. Event nodes cost the host time at each
 * launch and cannot be disabled, so the other nine use an executable that has none. */
#include "example.h"

enum {
    NODES = 4,
    REPLAYS = 20,
    ONE_IN = 10
};

int main(void)
{
    gpulap_context *gl;
    gpulap_queue *queue;
    CHECK(gpulap_attach(start_cuda(), NULL, &gl));
    CHECK(gpulap_queue_create(gl, NULL, &queue));
    CUstream stream = new_stream();

    CUgraph cugraph;
    CHECK(cuStreamBeginCapture(stream, CU_STREAM_CAPTURE_MODE_GLOBAL));
    for (size_t node = 1; node <= NODES; node++)
        enqueue_work(stream, 16 * node);
    CHECK(cuStreamEndCapture(stream, &cugraph));

    CUgraphExec untimed, timed;
    gpulap_graph *graph;
    CHECK(cuGraphInstantiateWithFlags(&untimed, cugraph, 0));
    CHECK(gpulap_graph_time_nodes(queue, cugraph, 0));
    CHECK(cuGraphInstantiateWithFlags(&timed, cugraph, 0));
    CHECK(gpulap_graph_create(queue, cugraph, timed, &graph));

    for (int replay = 0; replay < REPLAYS; replay++) {
        if (replay % ONE_IN == 0)
            CHECK(gpulap_graph_launch(graph, stream));
        else
            CHECK(cuGraphLaunch(untimed, stream));
    }

    for (int left = NODES * REPLAYS / ONE_IN; left > 0; left--) {
        gpulap_result result;
        size_t count;
        CHECK(gpulap_queue_wait(queue, GPULAP_FOREVER, &result, 1, &count));
        printf("replay %" PRIu64 ", flags %u, ", result.replay, result.flags);
        print_result(&result);
    }

    gpulap_graph_destroy(graph);
    gpulap_queue_destroy(queue);
    CHECK(gpulap_detach(gl));
    CHECK(cuGraphExecDestroy(timed) || cuGraphExecDestroy(untimed) || cuGraphDestroy(cugraph));
    return 0;
}
