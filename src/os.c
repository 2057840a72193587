#include "os.h"

#include <errno.h>
#include <limits.h>
#include <linux/futex.h>
#include <poll.h>
#include <pthread.h>
#include <sys/syscall.h>
#include <sys/timerfd.h>
#include <time.h>
#include <unistd.h>

static int64_t read_clock(clockid_t clock)
{
    struct timespec now;
    clock_gettime(clock, &now);
    return now.tv_sec * SECOND + now.tv_nsec;
}

static struct timespec to_timespec(int64_t ns)
{
    return (struct timespec){.tv_sec = ns / SECOND, .tv_nsec = ns % SECOND};
}

int64_t gpulap_now_ns(void)
{
    return read_clock(CLOCK_MONOTONIC);
}

double gpulap_seconds(int64_t ns)
{
    return (double)ns / SECOND;
}

double gpulap_milliseconds(int64_t ns)
{
    return (double)ns / MILLISECOND;
}

int64_t gpulap__coarse_now_ns(void)
{
    return read_clock(CLOCK_MONOTONIC_COARSE);
}

int64_t gpulap__thread_cpu_ns(void)
{
    return read_clock(CLOCK_THREAD_CPUTIME_ID);
}

int64_t gpulap__clock_steering_ns(void)
{
    int64_t steered = read_clock(CLOCK_MONOTONIC);
    return steered - read_clock(CLOCK_MONOTONIC_RAW);
}

void gpulap__sleep_on(const atomic_uint *word, unsigned expected, int64_t ns)
{
    struct timespec timeout = to_timespec(ns);
    syscall(SYS_futex, word, FUTEX_WAIT_PRIVATE, expected, &timeout);
}

void gpulap__wake_sleepers(const atomic_uint *word)
{
    syscall(SYS_futex, word, FUTEX_WAKE_PRIVATE, INT_MAX);
}

void gpulap__nap(void)
{
    struct timespec brief = to_timespec(MICROSECOND);
    nanosleep(&brief, NULL);
}

void gpulap__quick_lock_contended(struct quick_lock *lock)
{
    int64_t spin_until = gpulap_now_ns() + 10 * MICROSECOND;
    while (lock->is_held || atomic_exchange_explicit(&lock->is_held, true, memory_order_acquire))
        if (gpulap_now_ns() > spin_until)
            gpulap__nap(); /* The holder may need this core. */
}

gpulap_status gpulap__alarm_open(int *alarm)
{
    *alarm = timerfd_create(CLOCK_MONOTONIC, TFD_CLOEXEC | TFD_NONBLOCK);
    return *alarm < 0 ? fail_system("timerfd_create", errno) : GPULAP_OK;
}

void gpulap__alarm_set(int alarm, int64_t deadline)
{
    struct itimerspec setting = {0};
    if (deadline != GPULAP_FOREVER)
        setting.it_value = to_timespec(max_ns(deadline, 1)); /* Zero would disarm it. */
    timerfd_settime(alarm, TFD_TIMER_ABSTIME, &setting, NULL);
}

void gpulap__alarm_wait(int alarm, int64_t ns)
{
    struct timespec timeout = to_timespec(ns);
    ppoll(&(struct pollfd){.fd = alarm, .events = POLLIN}, 1, &timeout, NULL);
}

void gpulap__alarm_close(int alarm)
{
    close(alarm);
}

bool gpulap__forked;

static void note_fork(void)
{
    gpulap__forked = true;
}

static void register_fork_handler(void)
{
    pthread_atfork(NULL, NULL, note_fork); /* glibc removes it when we are unloaded. */
}

void gpulap__watch_forks(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, register_fork_handler);
}
