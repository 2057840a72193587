/* Waking: the descriptor in real event loops, and blocking waits. */
#include "support/test.h"

#include <fcntl.h>
#include <glib-unix.h>
#include <poll.h>
#include <signal.h>
#include <sys/epoll.h>
#include <sys/timerfd.h>
#include <unistd.h>
#include <uv.h>

enum {
    SPANS = 40,
    PATIENCE_MS = PATIENCE / MILLISECOND
};

static uint64_t delivered;

/* One result for each wake-up, so that most polls leave some behind. */
static bool take_one(void)
{
    gpulap_result result;
    size_t count;
    if (gpulap_queue_poll(queue, &result, 1, &count) == GPULAP_OK) {
        assert_ok(result.status);
        assert_int_equal(result.tag, delivered++);
    }
    return delivered < SPANS;
}

/* In bursts, so that the queue is by turns empty, running and backed up. */
static void *produce(void *unused)
{
    CU(cuCtxSetCurrent(primary));
    for (uint64_t i = 0; i < SPANS; i++) {
        if (i % 5 == 0)
            sleep_ns(3 * MILLISECOND);
        span_of_spin(stream, i, i % 10 == 0 ? MILLISECOND : 0);
    }
    return unused;
}

static pthread_t start_producer(void)
{
    open_queue((gpulap_queue_options){0});
    delivered = 0;
    return start_thread(produce, NULL);
}

static bool is_readable_within(int milliseconds)
{
    return poll(&(struct pollfd){gpulap_queue_fd(queue), POLLIN, 0}, 1, milliseconds) == 1;
}

static void run_epoll(uint32_t events)
{
    pthread_t producer = start_producer();
    int loop = epoll_create1(EPOLL_CLOEXEC);
    struct epoll_event event = {.events = events};
    assert_int_equal(epoll_ctl(loop, EPOLL_CTL_ADD, gpulap_queue_fd(queue), &event), 0);
    do
        assert_int_equal(epoll_wait(loop, &event, 1, PATIENCE_MS), 1);
    while (take_one());
    join_thread(producer);
    close(loop);
}

TEST(level_triggered_epoll_gets_every_result)
{
    run_epoll(EPOLLIN);
}

TEST(edge_triggered_epoll_gets_every_result)
{
    run_epoll(EPOLLIN | EPOLLET);
}

static void on_uv_readable(uv_poll_t *watcher, int status, int events)
{
    assert_true(status == 0 && events == UV_READABLE);
    if (!take_one())
        uv_close((uv_handle_t *)watcher, NULL);
}

TEST(libuv_gets_every_result)
{
    pthread_t producer = start_producer();
    uv_loop_t loop;
    uv_poll_t watcher;
    assert_int_equal(uv_loop_init(&loop), 0);
    assert_int_equal(uv_poll_init(&loop, &watcher, gpulap_queue_fd(queue)), 0);
    assert_int_equal(uv_poll_start(&watcher, UV_READABLE, on_uv_readable), 0);
    uv_run(&loop, UV_RUN_DEFAULT);
    assert_int_equal(delivered, SPANS);
    assert_int_equal(uv_loop_close(&loop), 0);
    join_thread(producer);
}

static gboolean on_glib_readable(gint fd, GIOCondition condition, gpointer unused)
{
    (void)fd, (void)unused;
    assert_int_equal(condition, G_IO_IN);
    return take_one();
}

TEST(glib_gets_every_result)
{
    pthread_t producer = start_producer();
    g_unix_fd_add(gpulap_queue_fd(queue), G_IO_IN, on_glib_readable, NULL);
    while (delivered < SPANS)
        g_main_context_iteration(NULL, TRUE);
    join_thread(producer);
}

TEST(a_loop_without_descriptors_is_told_when_to_poll)
{
    join_thread(start_producer());
    do {
        int64_t ns = gpulap_queue_next_poll_ns(queue);
        assert_between(ns, 0, MILLISECOND);
        sleep_ns(ns);
    } while (take_one());
    assert_true(gpulap_queue_next_poll_ns(queue) == GPULAP_FOREVER);
}

TEST(the_descriptor_is_silent_while_nothing_is_due)
{
    open_queue((gpulap_queue_options){0});
    assert_true(fcntl(gpulap_queue_fd(queue), F_GETFD) & FD_CLOEXEC);
    gpulap_span open = begin_span(stream, 0);
    assert_false(is_readable_within(10));
    assert_ok(gpulap_span_end(queue, open));
    assert_true(is_readable_within(PATIENCE_MS));
    collect_one();
    assert_false(is_readable_within(10));
}

TEST(a_wrong_guess_still_wakes_within_the_bound)
{
    open_queue((gpulap_queue_options){0});
    span_of_spin(stream, 0, 100 * MILLISECOND);
    collect_one();
    gate held = gate_close(stream);
    span_of_spin(stream, 0, 0);
    assert_between(gpulap_queue_next_poll_ns(queue), 0, MILLISECOND);
    assert_nothing_ready();
    assert_between(gpulap_queue_next_poll_ns(queue), 0, MILLISECOND);
    gate_open(held);
}

TEST(with_nothing_to_learn_from_it_backs_off)
{
    open_queue((gpulap_queue_options){0});
    gate held = gate_close(stream);
    span_of_spin(stream, 0, 0);
    int wakes = 0;
    for (int64_t end = gpulap_now_ns() + 100 * MILLISECOND; gpulap_now_ns() < end; wakes++) {
        assert_true(is_readable_within(PATIENCE_MS));
        assert_nothing_ready();
    }
    assert_between(wakes, 1, 300);
    gate_open(held);
}

TEST(a_collector_sleeps_until_the_queue_is_half_full)
{
    open_queue((gpulap_queue_options){.capacity = 8, .max_delay_ns = 3600 * SECOND});
    for (int i = 0; i < 3; i++)
        span_of_spin(stream, 0, 0);
    assert_between(gpulap_queue_next_poll_ns(queue), 3500 * SECOND, 3600 * SECOND);
    assert_false(is_readable_within(5));
    span_of_spin(stream, 0, 0);
    assert_true(is_readable_within(PATIENCE_MS));
}

TEST(a_wait_times_out_with_or_without_spans)
{
    open_queue((gpulap_queue_options){0});
    gpulap_result result;
    size_t count;
    gate held = gate_close(stream);
    for (int spans = 0; spans < 2; spans++) {
        assert_status(gpulap_queue_wait(queue, 0, &result, 1, &count), GPULAP_TIMEOUT);
        int64_t before = gpulap_now_ns();
        assert_status(gpulap_queue_wait(queue, 3 * MILLISECOND, &result, 1, &count),
                      GPULAP_TIMEOUT);
        assert_at_least(gpulap_now_ns() - before, 3 * MILLISECOND);
        span_of_spin(stream, 0, 0);
    }
    gate_open(held);
}

static struct waiter {
    pthread_t thread;
    _Atomic int id;
    gpulap_status status;
} waiters[3];

static void *wait_forever(void *argument)
{
    struct waiter *waiter = argument;
    gpulap_result result;
    size_t count;
    waiter->id = gettid();
    waiter->status = gpulap_queue_wait(queue, GPULAP_FOREVER, &result, 1, &count);
    return NULL;
}

static void start_waiters(void *(*run)(void *))
{
    open_queue((gpulap_queue_options){0});
    for (size_t i = 0; i < COUNT_OF(waiters); i++) {
        waiters[i].id = 0;
        waiters[i].thread = start_thread(run, &waiters[i]);
        wait_until_asleep(&waiters[i].id);
    }
}

static void assert_waiters_got(gpulap_status status)
{
    for (size_t i = 0; i < COUNT_OF(waiters); i++) {
        join_thread(waiters[i].thread);
        assert_status(waiters[i].status, status);
    }
}

TEST(waits_on_an_empty_queue_wake_for_later_spans)
{
    start_waiters(wait_forever);
    for (size_t i = 0; i < COUNT_OF(waiters); i++)
        span_of_spin(stream, 0, 0);
    assert_waiters_got(GPULAP_OK);
}

TEST(an_interrupt_ends_all_waits_or_else_the_next)
{
    start_waiters(wait_forever);
    assert_ok(gpulap_queue_interrupt(queue));
    assert_waiters_got(GPULAP_INTERRUPTED);

    gpulap_result result;
    size_t count;
    assert_status(gpulap_queue_wait(queue, 0, &result, 1, &count), GPULAP_TIMEOUT);
    assert_ok(gpulap_queue_interrupt(queue));
    assert_false(is_readable_within(0));
    assert_status(gpulap_queue_wait(queue, GPULAP_FOREVER, &result, 1, &count), GPULAP_INTERRUPTED);
}

static _Atomic int interruptions;

static void *wait_again_and_again(void *argument)
{
    struct waiter *waiter = argument;
    while (wait_forever(waiter), waiter->status == GPULAP_INTERRUPTED)
        interruptions++;
    return NULL;
}

TEST(an_interrupt_reaches_each_waiter_once)
{
    start_waiters(wait_again_and_again);
    assert_ok(gpulap_queue_interrupt(queue));
    for (size_t i = 0; i < COUNT_OF(waiters); i++)
        wait_until_asleep(&waiters[i].id);
    for (size_t i = 0; i < COUNT_OF(waiters); i++)
        span_of_spin(stream, 0, 0);
    assert_waiters_got(GPULAP_OK);
    assert_int_equal(interruptions, COUNT_OF(waiters));
}

TEST(an_interrupt_gets_through_a_flow_of_results_and_a_wait_ignores_a_long_delay)
{
    open_queue((gpulap_queue_options){.max_delay_ns = 3600 * SECOND});
    span_of_spin(stream, 0, 0);
    span_of_spin(stream, 1, 20 * MILLISECOND);
    assert_int_equal(collect_one().tag, 0);
    gpulap_result result;
    size_t count;
    assert_ok(gpulap_queue_wait(queue, GPULAP_FOREVER, &result, 1, &count));
    span_of_spin(stream, 2, 0);
    CU(cuStreamSynchronize(stream));
    assert_ok(gpulap_queue_interrupt(queue));
    assert_status(gpulap_queue_wait(queue, 0, &result, 1, &count), GPULAP_INTERRUPTED);
    assert_int_equal(collect_one().tag, 2);
}

TEST(a_detach_ends_all_waits)
{
    start_waiters(wait_forever);
    assert_ok(gpulap_detach(gl));
    gl = NULL;
    assert_waiters_got(GPULAP_DETACHED);
}

static void interrupt_the_queue(int signal_number)
{
    (void)signal_number;
    gpulap_queue_interrupt(queue); // NOLINT(bugprone-signal-handler,cert-sig30-c)
}

static atomic_bool may_stop;

static void *keep_taking_the_lock(void *unused)
{
    while (!may_stop)
        gpulap_queue_next_poll_ns(queue);
    return unused;
}

TEST(a_signal_handler_may_interrupt_whatever_its_thread_was_doing)
{
    struct sigaction handler = {.sa_handler = interrupt_the_queue}, before;
    assert_int_equal(sigaction(SIGUSR1, &handler, &before), 0);
    start_waiters(wait_forever);
    pthread_t busy = start_thread(keep_taking_the_lock, NULL);
    for (int i = 0; i < 300; i++, sleep_ns(50 * MICROSECOND))
        assert_int_equal(pthread_kill(busy, SIGUSR1), 0);
    assert_waiters_got(GPULAP_INTERRUPTED);
    may_stop = true;
    join_thread(busy);
    assert_int_equal(sigaction(SIGUSR1, &before, NULL), 0);
}

TEST(a_cancelled_waiter_leaves_the_queue_as_it_was)
{
    start_waiters(wait_forever);
    for (size_t i = 0; i < COUNT_OF(waiters); i++) {
        assert_int_equal(pthread_cancel(waiters[i].thread), 0);
        join_thread(waiters[i].thread);
    }
    assert_ok(gpulap_queue_interrupt(queue));
    assert_false(is_readable_within(10));
    gpulap_result result;
    assert_status(gpulap_queue_wait(queue, PATIENCE, &result, 1, &(size_t){0}), GPULAP_INTERRUPTED);
    span_of_spin(stream, 0, 0);
    assert_ok(collect_one().status);
    assert_false(is_readable_within(10));
}

static int64_t timer_left_ns(void)
{
    struct itimerspec setting;
    assert_int_equal(timerfd_gettime(gpulap_queue_fd(queue), &setting), 0);
    return setting.it_value.tv_sec * SECOND + setting.it_value.tv_nsec;
}

static void take_early(void)
{
    span_of_spin(stream, 0, 0);
    gpulap_result result;
    while (gpulap_queue_poll(queue, &result, 1, &(size_t){0}) == GPULAP_NOT_READY)
        ;
}

TEST(a_loop_that_polls_by_itself_is_spared_the_timer_until_it_relies_on_it_again)
{
    NOT_INSTRUMENTED();
    open_queue((gpulap_queue_options){0});
    /* The timer is left running once the queue is empty, which takes a few early polls. */
    for (int64_t deadline = gpulap_now_ns() + PATIENCE; timer_left_ns() == 0; take_early())
        assert_true(gpulap_now_ns() < deadline);

    for (int i = 0; i < 3; i++) {
        span_of_spin(stream, 0, 0);
        CU(cuStreamSynchronize(stream));
        assert_true(is_readable_within(PATIENCE_MS));
        collect_one();
    }
    take_early();
    assert_false(is_readable_within(10));
}

int main(int argc, char **argv)
{
    const struct CMUnitTest cases[] = {
        CASE(level_triggered_epoll_gets_every_result),
        CASE(edge_triggered_epoll_gets_every_result),
        CASE(libuv_gets_every_result),
        CASE(glib_gets_every_result),
        CASE(a_loop_without_descriptors_is_told_when_to_poll),
        CASE(the_descriptor_is_silent_while_nothing_is_due),
        CASE(a_wrong_guess_still_wakes_within_the_bound),
        CASE(with_nothing_to_learn_from_it_backs_off),
        CASE(a_collector_sleeps_until_the_queue_is_half_full),
        CASE(a_wait_times_out_with_or_without_spans),
        CASE(waits_on_an_empty_queue_wake_for_later_spans),
        CASE(an_interrupt_ends_all_waits_or_else_the_next),
        CASE(an_interrupt_reaches_each_waiter_once),
        CASE(an_interrupt_gets_through_a_flow_of_results_and_a_wait_ignores_a_long_delay),
        CASE(a_detach_ends_all_waits),
        CASE(a_signal_handler_may_interrupt_whatever_its_thread_was_doing),
        CASE(a_cancelled_waiter_leaves_the_queue_as_it_was),
        CASE(a_loop_that_polls_by_itself_is_spared_the_timer_until_it_relies_on_it_again),
    };
    return RUN_CASES(cases);
}
