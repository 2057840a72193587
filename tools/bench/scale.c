/* A queue with very many spans or streams. */
#include "bench.h"

#include <unistd.h>

static int64_t resident_bytes(void)
{
    char line[128] = "";
    FILE *file = fopen("/proc/self/statm", "re");
    if (!file || !fgets(line, sizeof line, file) || fclose(file) != 0)
        abort();
    return strtoll(strchr(line, ' '), NULL, 10) * sysconf(_SC_PAGESIZE);
}

/* In a fresh process, where no freed memory is there to be reused. */
void print_bytes_for_a_span(void)
{
    enum {
        SPANS = 200000
    };
    gpulap_label label;
    gpulap_queue *queue = new_queue((gpulap_queue_options){.capacity = SPANS}, &label);
    int64_t before = resident_bytes();
    for (int i = 0; i < SPANS; i++) {
        gpulap_span span;
        MUST(gpulap_span_begin(queue, stream, label, 0, &span));
        MUST(gpulap_span_end(queue, span));
    }
    printf("%lld\n", (long long)(resident_bytes() - before) / SPANS);
}

void bench_scale(void)
{
    enum {
        STREAMS = 40000
    };
    int64_t bytes;
    ask_fresh_process("--span-bytes", &bytes, 1);
    figure((double)bytes, "queue.scale_bytes_for_a_pending_span");

    gpulap_label label;
    gpulap_queue *queue = new_queue((gpulap_queue_options){.capacity = STREAMS}, &label);
    for (int i = 0; i < STREAMS; i++) {
        gpulap_span span;
        CUstream brief = gpu_new_stream();
        MUST(gpulap_span_begin(queue, brief, label, 0, &span));
        MUST(gpulap_span_end(queue, span));
        CU(cuStreamDestroy(brief));
    }
    CU(cuCtxSynchronize());
    gpulap_queue_counters counters = {.size = sizeof counters};
    int64_t started = gpulap_now_ns();
    MUST(gpulap_queue_count(queue, &counters));
    int64_t counted = gpulap_now_ns();
    take_finished(queue, NULL, 64);
    int64_t polled = gpulap_now_ns();
    take_finished(queue, NULL, STREAMS - 64);
    figure((double)(gpulap_now_ns() - polled) / (STREAMS - 64),
           "queue.scale_40000_streams_result_ns");
    figure((double)(polled - counted), "queue.scale_40000_streams_first_poll_ns");
    figure((double)(counted - started), "queue.scale_40000_streams_count_ns");
    gpulap_queue_destroy(queue);
}
