// Someone calls cudaDeviceReset while spans are pending. Abandon, drain, and attach again.
#include "example.h"

#include <cuda_runtime.h>
#include <initializer_list>

int main()
{
    for (const bool resets : {true, false}) {
        gpulap_context *gl = nullptr;
        gpulap_queue *queue = nullptr;
        gpulap_label label = 0;
        gpulap_span span = 0;
        void *buffer = nullptr;
        CHECK(cudaSetDevice(0) || cudaMalloc(&buffer, 1 << 28));
        CHECK(gpulap_attach(nullptr, nullptr, &gl));
        CHECK(gpulap_queue_create(gl, nullptr, &queue));
        CHECK(gpulap_queue_label(queue, "clear", &label));
        CHECK(gpulap_span_begin(queue, nullptr, label, 0, &span));
        CHECK(cudaMemsetAsync(buffer, 0, 1 << 28));
        CHECK(gpulap_span_end(queue, span));

        if (resets) {
            CHECK(cudaDeviceReset());
            gpulap_abandon(gl); // Before any other gpulap call.
            gl = nullptr;
        }

        gpulap_result result;
        size_t count = 0;
        CHECK(gpulap_queue_wait(queue, GPULAP_FOREVER, &result, 1, &count));
        printf("%s: %s\n", resets ? "reset" : "attached again", gpulap_status_name(result.status));
        gpulap_queue_destroy(queue);
        CHECK(gpulap_detach(gl));
    }
    return 0;
}
