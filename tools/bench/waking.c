/* How soon the host learns that work has ended, and the CPU that takes. */
#include "bench.h"

#include <math.h>
#include <sys/epoll.h>
#include <sys/eventfd.h>
#include <unistd.h>

void bench_short_wait(void)
{
    gpulap_timer *timer;
    MUST(gpulap_timer_create(gl, &timer));
    CUevent start = gpu_new_event(0);
    CUevent stop = gpu_new_event(0);
    struct series ours = {0}, spinning = {0};
    for (int round = 0; round < 2001; round++) {
        int64_t ns;
        int64_t started = gpulap_now_ns();
        cuEventRecord(start, stream);
        gpu_spin(stream, 10 * MICROSECOND);
        cuEventRecord(stop, stream);
        cuEventSynchronize(stop);
        elapsed_ns(start, stop);
        series_add(&spinning, gpulap_now_ns() - started);

        started = gpulap_now_ns();
        gpulap_timer_start(timer, stream);
        gpu_spin(stream, 10 * MICROSECOND);
        gpulap_timer_stop(timer);
        MUST(gpulap_timer_wait(timer, GPULAP_FOREVER, &ns));
        series_add(&ours, gpulap_now_ns() - started);
    }
    figure(series_median(&ours) / series_median(&spinning), "core.wait_short_vs_spin");
    gpulap_timer_destroy(timer);
}

void bench_long_wait(void)
{
    enum {
        ROUNDS = 301
    };
    gpulap_timer *timer;
    MUST(gpulap_timer_create(gl, &timer));
    CUevent blocking = gpu_new_event(CU_EVENT_BLOCKING_SYNC);
    struct series ours = {0}, blocked = {0};
    int64_t cpu_ns = 0, wall_ns = 0, ns;
    uint64_t seed = 1;
    watcher_start(1, (size_t)2 * ROUNDS);
    for (int round = 0; round < ROUNDS; round++) {
        int64_t length = llround((1 + 2 * random_fraction(&seed)) * MILLISECOND);
        size_t kernel = watcher_spin(0, stream, length);
        CU(cuEventRecord(blocking, stream));
        CU(cuEventSynchronize(blocking));
        int64_t woke = gpulap_now_ns();
        series_add(&blocked, woke - watcher_sighting(0, kernel).ns);

        MUST(gpulap_timer_start(timer, stream));
        kernel = watcher_spin(0, stream, length);
        MUST(gpulap_timer_stop(timer));
        cpu_ns -= cpu_time_ns(CLOCK_THREAD_CPUTIME_ID);
        wall_ns -= gpulap_now_ns();
        MUST(gpulap_timer_wait(timer, GPULAP_FOREVER, &ns));
        wall_ns += woke = gpulap_now_ns();
        cpu_ns += cpu_time_ns(CLOCK_THREAD_CPUTIME_ID);
        series_add(&ours, woke - watcher_sighting(0, kernel).ns);
    }
    watcher_stop();
    figure(series_median(&ours), "core.wait_delay_ns");
    figure(series_median(&ours) / series_median(&blocked), "core.wait_delay_vs_blocking_sync");
    figure(100 * (double)cpu_ns / (double)wall_ns, "core.wait_cpu_percent");
    gpulap_timer_destroy(timer);
}

struct wake_case {
    const char *stem;
    int64_t shortest_ns, longest_ns; /* Lengths are log-uniform between these. */
    size_t in_flight, spans_per_turn, turns;
};

/* One way of learning: gpulap's descriptor if there is a queue, or else a host function. */
struct loop {
    gpulap_queue *queue;
    int epoll, eventfd;
    uint64_t seed;
    struct series delays;
    int64_t cpu_ns, wall_ns;
};

static void ring(void *loop)
{
    eventfd_write(((struct loop *)loop)->eventfd, 1);
}

static size_t launch(struct loop *loop, const struct wake_case *c)
{
    static PFN_cuLaunchHostFunc_v10000 launch_host_function;
    if (!launch_host_function)
        launch_host_function = DRIVER_ENTRY(cuLaunchHostFunc, 10000);
    int64_t length = log_uniform(&loop->seed, c->shortest_ns, c->longest_ns);
    gpulap_span span = 0;
    if (loop->queue)
        MUST(gpulap_span_begin(loop->queue, stream, 1, 0, &span));
    size_t kernel = watcher_spin(0, stream, length);
    if (loop->queue)
        MUST(gpulap_span_end(loop->queue, span));
    else
        CU(launch_host_function(stream, ring, loop));
    return kernel;
}

static size_t await(struct loop *loop)
{
    struct epoll_event event;
    gpulap_result results[16];
    size_t count = 0;
    epoll_wait(loop->epoll, &event, 1, -1);
    if (!loop->queue)
        eventfd_read(loop->eventfd, &count);
    else if (gpulap_queue_poll(loop->queue, results, COUNT_OF(results), &count) > GPULAP_NOT_READY)
        abort();
    return count;
}

/* The whole process's CPU counts, the driver's threads and the launches too, less the watcher's. */
static int64_t unwatched_cpu_ns(void)
{
    /* First, since reading it brings the watcher's share of the process's clock up to date. */
    int64_t watchers_ns = watcher_cpu_ns();
    return cpu_time_ns(CLOCK_PROCESS_CPUTIME_ID) - watchers_ns;
}

static void take_turn(struct loop *loop, const struct wake_case *c)
{
    loop->cpu_ns -= unwatched_cpu_ns();
    loop->wall_ns -= gpulap_now_ns();
    size_t first = launch(loop, c);
    for (size_t launched = 1, done = 0; done < c->spans_per_turn;) {
        for (; launched < c->spans_per_turn && launched < done + c->in_flight; launched++)
            launch(loop, c);
        size_t count = await(loop);
        for (int64_t woke = gpulap_now_ns(); count > 0; count--)
            series_add(&loop->delays, woke - watcher_sighting(0, first + done++).ns);
    }
    loop->wall_ns += gpulap_now_ns();
    loop->cpu_ns += unwatched_cpu_ns();
}

static void run_wake_case(const struct wake_case *c)
{
    static struct loop ours, theirs;
    gpulap_label label;
    ours = (struct loop){.queue = new_queue((gpulap_queue_options){0}, &label),
                         .epoll = epoll_create1(EPOLL_CLOEXEC)};
    theirs =
        (struct loop){.eventfd = eventfd(0, EFD_CLOEXEC), .epoll = epoll_create1(EPOLL_CLOEXEC)};
    struct epoll_event readable = {.events = EPOLLIN};
    epoll_ctl(ours.epoll, EPOLL_CTL_ADD, gpulap_queue_fd(ours.queue), &readable);
    epoll_ctl(theirs.epoll, EPOLL_CTL_ADD, theirs.eventfd, &readable);
    watcher_start(1, 2 * c->turns * c->spans_per_turn);
    for (size_t turn = 0; turn < c->turns; turn++) {
        take_turn(&theirs, c);
        take_turn(&ours, c);
    }
    watcher_stop();

    double delay = series_median(&ours.delays);
    figure(delay, "%s_ns", c->stem);
    figure(quantile(ours.delays.values, ours.delays.count, 0.99), "%s_p99_ns", c->stem);
    figure(delay / series_median(&theirs.delays), "%s_vs_hostfunc", c->stem);
    figure(100 * (double)ours.cpu_ns / (double)ours.wall_ns, "%s_cpu_percent", c->stem);
    close(ours.epoll);
    close(theirs.epoll);
    close(theirs.eventfd);
    gpulap_queue_destroy(ours.queue);
}

void bench_wake(void)
{
    static const struct wake_case cases[] = {
        {"queue.wake_steady", 1960 * MICROSECOND, 2040 * MICROSECOND, 1, 50, 6},
        {"queue.wake_random", 200 * MICROSECOND, 20 * MILLISECOND, 1, 50, 6},
        {"queue.wake_backlog", 1960 * MICROSECOND, 2040 * MICROSECOND, 8, 100, 3},
        {"queue.wake_long", 2 * SECOND, 2 * SECOND, 1, 4, 2},
        {"queue.wake_2us", 2 * MICROSECOND, 2 * MICROSECOND, 1, 100, 5},
        {"queue.wake_200us", 196 * MICROSECOND, 204 * MICROSECOND, 1, 100, 5},
        {"queue.wake_20ms", 19600 * MICROSECOND, 20400 * MICROSECOND, 1, 10, 3},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++)
        if (may_want(cases[i].stem))
            run_wake_case(&cases[i]);
}
