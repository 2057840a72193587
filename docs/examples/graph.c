/* Times a graph's layers, and the nodes within them, with no call at launch. */
#include "example.h"

enum {
    LAYERS = 2,
    REPLAYS = 20,
    SPANS = 3 * LAYERS
};

int main(void)
{
    gpulap_context *gl;
    gpulap_queue *queue;
    gpulap_label layer;
    CHECK(gpulap_attach(start_cuda(), NULL, &gl));
    CHECK(gpulap_queue_create(gl, NULL, &queue));
    CHECK(gpulap_queue_label(queue, "layer", &layer));
    CUstream stream = new_stream();

    CUgraph cugraph;
    CHECK(cuStreamBeginCapture(stream, CU_STREAM_CAPTURE_MODE_GLOBAL));
    for (uint64_t index = 0; index < LAYERS; index++) {
        gpulap_span span;
        gpulap_span_begin(queue, stream, layer, index, &span);
        enqueue_work(stream, 16);
        enqueue_work(stream, 64);
        gpulap_span_end(queue, span);
    }
    CHECK(cuStreamEndCapture(stream, &cugraph));

    CUgraphExec executable;
    CHECK(gpulap_graph_time_nodes(queue, cugraph, 0)); /* If you want every node too. */
    CHECK(cuGraphInstantiateWithFlags(&executable, cugraph, 0));
    CHECK(cuGraphDestroy(cugraph));
    for (int replay = 0; replay < REPLAYS; replay++)
        CHECK(cuGraphLaunch(executable, stream));

    for (int left = SPANS * REPLAYS; left > 0; left--) {
        gpulap_result result;
        size_t count;
        CHECK(gpulap_queue_wait(queue, GPULAP_FOREVER, &result, 1, &count));
        printf("replay %" PRIu64 ", in %s: ", result.replay,
               result.parent_name ? result.parent_name : "the graph");
        print_result(&result);
    }

    CHECK(cuGraphExecDestroy(executable));
    gpulap_queue_destroy(queue);
    CHECK(gpulap_detach(gl));
    return 0;
}
