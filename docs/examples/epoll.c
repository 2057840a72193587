/* Times two phases of each request, and collects the results in an epoll loop. */
#include "example.h"

#include <sys/epoll.h>
#include <unistd.h>

enum {
    REQUESTS = 4
};

int main(void)
{
    gpulap_context *gl;
    CHECK(gpulap_attach(start_cuda(), NULL, &gl));
    CUstream stream = new_stream();

    gpulap_queue *queue;
    gpulap_label prefill, decode;
    CHECK(gpulap_queue_create(gl, NULL, &queue));
    CHECK(gpulap_queue_label(queue, "prefill", &prefill));
    CHECK(gpulap_queue_label(queue, "decode", &decode));

    for (uint64_t request = 0; request < REQUESTS; request++) {
        gpulap_span span; /* No checks: a span that fails says so in its result, or is counted. */
        gpulap_span_begin(queue, stream, prefill, request, &span);
        enqueue_work(stream, 64);
        gpulap_span_lap(queue, &span, decode);
        enqueue_work(stream, 8);
        gpulap_span_end(queue, span);
    }

    int loop = epoll_create1(EPOLL_CLOEXEC);
    struct epoll_event event = {.events = EPOLLIN};
    CHECK(epoll_ctl(loop, EPOLL_CTL_ADD, gpulap_queue_fd(queue), &event));

    gpulap_queue_counters counters = {.size = sizeof counters};
    while (gpulap_queue_count(queue, &counters) == GPULAP_OK && counters.pending > 0) {
        epoll_wait(loop, &event, 1, -1);
        gpulap_result results[64];
        size_t count;
        if (gpulap_queue_poll(queue, results, 64, &count) == GPULAP_OK)
            for (size_t i = 0; i < count; i++)
                print_result(&results[i]);
    }

    close(loop);
    gpulap_queue_destroy(queue);
    CHECK(gpulap_detach(gl));
    return 0;
}
