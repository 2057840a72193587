/* What live graphs cost a loop while none of them runs. */
#include "bench.h"

#include <sys/epoll.h>
#include <sys/timerfd.h>
#include <unistd.h>

enum {
    GRAPHS = 2000
};

static struct replayable graphs[GRAPHS + 1];

static gpulap_queue *queue_with(struct replayable *first, size_t count)
{
    gpulap_label label;
    gpulap_queue *queue = new_queue((gpulap_queue_options){0}, &label);
    for (size_t i = 0; i < count; i++) {
        gpulap_span span;
        gpu_begin_capture(stream);
        MUST(gpulap_span_begin(queue, stream, label, i, &span));
        gpu_spin(stream, 0);
        MUST(gpulap_span_end(queue, span));
        first[i] = make_replayable(gpu_end_capture(stream), NULL);
        replay(&first[i], stream);
    }
    CU(cuStreamSynchronize(stream));
    take_finished(queue, NULL, count);
    return queue;
}

/* With no queue, a bare timer wakes the loop each millisecond: the least that a poll can cost. */
static double idle_cpu_percent(gpulap_queue *queue)
{
    int timer = timerfd_create(CLOCK_MONOTONIC, TFD_CLOEXEC);
    const struct timespec period = {.tv_nsec = MILLISECOND};
    timerfd_settime(timer, 0, &(struct itimerspec){queue ? (struct timespec){0} : period, period},
                    NULL);
    int epoll = epoll_create1(EPOLL_CLOEXEC);
    struct epoll_event event = {.events = EPOLLIN};
    epoll_ctl(epoll, EPOLL_CTL_ADD, queue ? gpulap_queue_fd(queue) : timer, &event);
    int64_t started = gpulap_now_ns();
    int64_t cpu_before = cpu_time_ns(CLOCK_PROCESS_CPUTIME_ID);
    while (gpulap_now_ns() - started < 2 * SECOND) {
        epoll_wait(epoll, &event, 1, -1);
        if (queue)
            time_empty_polls(queue, 1);
        else if (read(timer, &(uint64_t){0}, sizeof(uint64_t)) < 0)
            abort();
    }
    close(timer);
    close(epoll);
    return 100 * (double)(cpu_time_ns(CLOCK_PROCESS_CPUTIME_ID) - cpu_before) /
           (double)(gpulap_now_ns() - started);
}

void bench_graph_polling(void)
{
    gpulap_queue *many = queue_with(graphs, GRAPHS);
    gpulap_queue *one = queue_with(graphs + GRAPHS, 1);
    struct series with_many = {0}, with_one = {0};
    for (int round = 0; round < 21; round++) {
        series_add(&with_one, time_empty_polls(one, 100000));
        series_add(&with_many, time_empty_polls(many, 100000));
    }
    figure(series_median(&with_many), "graph.poll_2000_ns");
    figure(series_median(&with_many) / series_median(&with_one), "graph.poll_2000_vs_1");
    figure(idle_cpu_percent(many), "graph.idle_cpu_percent");
    figure(idle_cpu_percent(NULL), "graph.idle_bare_timer_cpu_percent");
    for (size_t i = 0; i < COUNT_OF(graphs); i++)
        destroy_replayable(&graphs[i]);
    gpulap_queue_destroy(many);
    gpulap_queue_destroy(one);
}
