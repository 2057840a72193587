/* The public calls that no other benchmark times, small and large. */
#include "bench.h"

#include <gpulap/report.h>

/* The median of 9 rounds, each of which runs the statements `times` times. */
#define TIME(name, times, ...)                                                                     \
    do {                                                                                           \
        int64_t rounds[9];                                                                         \
        for (size_t round = 0; round < COUNT_OF(rounds); round++) {                                \
            int64_t started = gpulap_now_ns();                                                     \
            for (int i = 0; i < (times); i++) {                                                    \
                __VA_ARGS__;                                                                       \
            }                                                                                      \
            rounds[round] = gpulap_now_ns() - started;                                             \
            CU(cuStreamSynchronize(stream));                                                       \
        }                                                                                          \
        figure(quantile(rounds, COUNT_OF(rounds), 0.5) / (times), "calls.%s_ns", name);            \
    } while (0)

static const char *sized(const char *name, unsigned size)
{
    static char text[64];
    snprintf(text, sizeof text, "%s_%u", name, size);
    return text;
}

static void time_events(void)
{
    gpulap_event *event, *other;
    gpulap_ipc_handle handle;
    int64_t ns;
    TIME("event_create_destroy", 200, MUST(gpulap_event_create(gl, 0, &event));
         gpulap_event_destroy(event));
    TIME("bare_event_create_destroy", 200, cuEventDestroy(gpu_new_event(0)));
    MUST(gpulap_event_create(gl, 0, &event));
    CUevent bare = gpulap_event_handle(event);
    TIME("event_borrow_destroy", 200, MUST(gpulap_event_borrow(gl, bare, 0, &other));
         gpulap_event_destroy(other));
    TIME("event_record", 200, MUST(gpulap_event_record(event, stream)));
    TIME("bare_event_record", 200, cuEventRecord(bare, stream));
    TIME("event_query", 200, MUST(gpulap_event_query(event)));
    TIME("bare_event_query", 200, cuEventQuery(bare));
    TIME("event_wait_done", 200, MUST(gpulap_event_wait(event, 0)));
    TIME("event_since", 200, MUST(gpulap_event_since(event, event, &ns)));
    TIME("bare_event_elapsed", 200, elapsed_ns(bare, bare));
    MUST(gpulap_event_create(gl, GPULAP_EVENT_INTERPROCESS, &other));
    TIME("event_export", 20, MUST(gpulap_event_export(other, &handle)));
    gpulap_event_destroy(other);
    gpulap_event_destroy(event);
}

static void time_timers(void)
{
    gpulap_context *context;
    gpulap_timer *timer;
    int64_t ns;
    TIME("now", 1000, gpulap_now_ns());
    TIME("attach_detach", 20, MUST(gpulap_attach(NULL, NULL, &context));
         MUST(gpulap_detach(context)));
    TIME("timer_create_destroy", 200, MUST(gpulap_timer_create(gl, &timer));
         gpulap_timer_destroy(timer));
    MUST(gpulap_timer_create(gl, &timer));
    CUstream busy = gpu_new_stream();
    gate held = gate_close(busy);
    MUST(gpulap_timer_start(timer, busy));
    MUST(gpulap_timer_stop(timer));
    TIME("timer_poll_pending", 200, if (gpulap_timer_poll(timer, &ns) != GPULAP_NOT_READY) abort());
    gate_open(held);
    gpulap_timer_destroy(timer);
    CU(cuStreamDestroy(busy));
}

static void time_queue(uint32_t size)
{
    gpulap_label label;
    gpulap_span span;
    gpulap_queue_options options = {.capacity = size};
    gpulap_queue_counters counters = {.size = sizeof counters};
    char text[16];
    TIME(sized("queue_create_destroy", size), 5, gpulap_queue_destroy(new_queue(options, &label)));
    gpulap_queue *queue = new_queue(options, &label);
    for (uint32_t i = 1; i < size; i++) {
        snprintf(text, sizeof text, "%u", i);
        MUST(gpulap_queue_label(queue, text, &label));
        MUST(gpulap_span_begin(queue, stream, label, 0, &span));
    }
    TIME(sized("queue_label", size), 200, MUST(gpulap_queue_label(queue, text, &label)));
    TIME(sized("queue_count", size), 20, MUST(gpulap_queue_count(queue, &counters)));
    TIME(sized("queue_next_poll", size), 200, gpulap_queue_next_poll_ns(queue));
    TIME(sized("queue_interrupt", size), 200, gpulap_queue_interrupt(queue));
    TIME(sized("span_begin_cancel", size), 200, gpulap_span_begin(queue, stream, label, 0, &span);
         gpulap_span_cancel(queue, span));
    MUST(gpulap_span_begin(queue, stream, label, 0, &span));
    TIME(sized("span_refused", size), 200, gpulap_span_begin(queue, stream, label, 0, &span);
         gpulap_span_end(queue, span));
    MUST(gpulap_queue_sample(queue, 0));
    TIME(sized("span_skipped", size), 200, gpulap_span_begin(queue, stream, label, 0, &span);
         gpulap_span_end(queue, span));
    gpulap_queue_destroy(queue);
}

static void time_summary(unsigned labels)
{
    gpulap_summary *part, *merged;
    gpulap_summary_row row = {.size = sizeof row};
    int64_t ns;
    char *text;
    MUST(gpulap_summary_create(&part));
    MUST(gpulap_summary_create(&merged));
    for (unsigned i = 0; i < 100 * labels; i++) {
        gpulap_result result = {.name = sized("label", i / 100), .duration_ns = 999 << i % 11};
        MUST(gpulap_summary_add(part, &result, 1));
    }
    TIME(sized("summary_get", labels), 200, MUST(gpulap_summary_get(part, 0, &row)));
    TIME(sized("summary_quantile", labels), 200, MUST(gpulap_summary_quantile(part, 0, 0.9, &ns)));
    TIME(sized("summary_merge_reset", labels), 1, MUST(gpulap_summary_merge(merged, part));
         gpulap_summary_reset(merged));
    const char *formats[] = {NULL, "summary_table", "summary_json", "summary_prometheus"};
    for (gpulap_format format = 1; format <= GPULAP_FORMAT_PROMETHEUS; format++)
        TIME(sized(formats[format], labels), 1, MUST(gpulap_summary_format(part, format, &text));
             free(text));
    gpulap_summary_destroy(part);
    gpulap_summary_destroy(merged);
}

static int count_up(void *counter, CUstream unused)
{
    (void)unused;
    for (int i = 0; i < 1000; i++)
        ++*(volatile int *)counter;
    return 0;
}

static void time_the_rest(void)
{
    gpulap_meter *meter;
    gpulap_measurement *m;
    gpulap_trace *trace;
    int counter = 0;
    TIME("meter_create_destroy", 1, MUST(gpulap_meter_create(gl, &meter));
         gpulap_meter_destroy(meter));
    TIME("measure_cpu", 1, MUST(gpulap_measure_cpu(count_up, &counter, NULL, &m));
         gpulap_measurement_destroy(m));
    TIME("trace_open_close", 5, MUST(gpulap_trace_open("/dev/null", NULL, &trace));
         MUST(gpulap_trace_close(trace)));
    MUST(gpulap_trace_open("/dev/null", NULL, &trace));
    TIME("trace_add_host", 1000, MUST(gpulap_trace_add_host(trace, "a", started + i, started + i)));
    MUST(gpulap_trace_close(trace));
}

void bench_calls(void)
{
    time_events();
    time_timers();
    time_queue(16);
    time_queue(65536);
    time_summary(1);
    time_summary(1000);
    time_the_rest();
}
