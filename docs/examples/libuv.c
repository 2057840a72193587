/* Enqueues each step from a libuv loop when the one before has finished on the GPU. */
#include "example.h"

#include <uv.h>

enum {
    STEPS = 4
};

static gpulap_queue *queue;
static gpulap_label label;
static CUstream stream;

static void enqueue_step(uint64_t step)
{
    gpulap_span span;
    CHECK(gpulap_span_begin(queue, stream, label, step, &span));
    enqueue_work(stream, 64);
    gpulap_span_end(queue, span);
}

static void on_readable(uv_poll_t *watcher, int status, int events)
{
    (void)status, (void)events;
    gpulap_result result;
    size_t count;
    if (gpulap_queue_poll(queue, &result, 1, &count) != GPULAP_OK)
        return; /* Woken just before the end; the descriptor will turn readable again. */
    print_result(&result);
    if (result.status == GPULAP_OK && result.tag < STEPS)
        enqueue_step(result.tag + 1);
    else
        uv_close((uv_handle_t *)watcher, NULL);
}

int main(void)
{
    gpulap_context *gl;
    CHECK(gpulap_attach(start_cuda(), NULL, &gl));
    CHECK(gpulap_queue_create(gl, NULL, &queue));
    CHECK(gpulap_queue_label(queue, "step", &label));
    stream = new_stream();

    uv_poll_t watcher;
    CHECK(uv_poll_init(uv_default_loop(), &watcher, gpulap_queue_fd(queue)));
    CHECK(uv_poll_start(&watcher, UV_READABLE, on_readable));
    enqueue_step(1);
    CHECK(uv_run(uv_default_loop(), UV_RUN_DEFAULT));

    CHECK(uv_loop_close(uv_default_loop()));
    gpulap_queue_destroy(queue);
    CHECK(gpulap_detach(gl));
    return 0;
}
