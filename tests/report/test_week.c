/* Days of the timeline in a moment. This program supplies the clock that both gpulap and the
 * simulated driver read, and the simulated driver knows the truth. */
#include "support/test.h"

#include <time.h>

#define HOUR (3600 * SECOND)

static int64_t virtual_ns = 1000 * SECOND;
static int64_t steering_ns;
static uint64_t seed;

int clock_gettime(clockid_t clock, struct timespec *now) // NOLINT(*-parameter-name)
{
    virtual_ns += 100;
    int64_t ns = virtual_ns - (clock == CLOCK_MONOTONIC_RAW ? steering_ns : 0);
    *now = (struct timespec){ns / SECOND, ns % SECOND};
    return 0;
}

static int64_t random_up_to(int64_t ns)
{
    return (int64_t)(random_fraction(&seed) * (double)ns);
}

/* The span's tag is the true time of its end. */
static void enqueue(CUstream on, int64_t spin_ns)
{
    gpulap_span span = begin_span(on, 0);
    gpu_spin(on, spin_ns + 500 * MICROSECOND);
    assert_ok(gpulap_span_cancel(queue, span));
    span_of_spin(on, (uint64_t)simcuda_idle_at(on) + 1250, 0);
}

static int64_t worst_error_ns, worst_bound_ns, last_end_ns;

static void take_all(int64_t between_polls_ns)
{
    while (counters().pending > 0) {
        virtual_ns += between_polls_ns;
        gpulap_result result;
        for (size_t count; gpulap_queue_poll(queue, &result, 1, &count) == GPULAP_OK;) {
            assert_ok(result.status);
            int64_t error_ns = llabs(result.ended_ns - (int64_t)result.tag);
            assert_between(error_ns, 0, result.error_ns);
            worst_error_ns = max_ns(worst_error_ns, error_ns);
            worst_bound_ns = max_ns(worst_bound_ns, result.error_ns);
            if (result.stream_id == gpu_stream_id(stream)) {
                assert_between(result.began_ns, last_end_ns, result.ended_ns);
                last_end_ns = result.ended_ns;
            }
        }
    }
}

static void begin(void)
{
    open_queue((gpulap_queue_options){.flags = GPULAP_QUEUE_TIMELINE});
    worst_error_ns = worst_bound_ns = 0;
    seed = 11;
}

TEST(a_week_of_bursts_and_idle_spells_stays_within_microseconds)
{
    begin();
    for (int64_t end = virtual_ns + HOUR * 24 * 7; virtual_ns < end;) {
        simcuda_set_drift(21e-6 + 30e-6 * (random_fraction(&seed) - 0.5));
        for (int burst = 0; burst < 10; burst++) {
            for (int i = 0; i < 5; i++)
                enqueue(stream, random_up_to(2 * MILLISECOND));
            /* Some results lie unread for an hour. */
            take_all(burst == 9 && random_up_to(4) == 0 ? HOUR : MILLISECOND);
            virtual_ns += random_up_to(200 * MILLISECOND);
        }
        virtual_ns += random_up_to(random_up_to(3) ? 10 * SECOND : 3 * HOUR);
    }
    assert_between(worst_error_ns, 0, 5 * MICROSECOND);
    assert_between(worst_bound_ns, 0, 20 * MICROSECOND);
}

TEST(long_spans_gain_from_the_learnt_drift)
{
    simcuda_set_drift(21e-6);
    begin();
    for (int i = 0; i < 10; i++) {
        worst_error_ns = i == 2 ? 0 : worst_error_ns;
        enqueue(stream, 10 * SECOND);
        take_all(100 * MILLISECOND);
    }
    assert_between(worst_error_ns, 0, 10 * MICROSECOND); /* Unlearnt, it would be 210 us. */
}

TEST(bounds_hold_while_the_host_clock_is_steered)
{
    begin();
    for (int i = 0; i < 10; i++) {
        /* To the GPU, a host clock that is slewed by 400 ppm is drift. */
        simcuda_set_drift(i % 2 ? 21e-6 : 421e-6);
        int64_t started = virtual_ns;
        enqueue(stream, 2 * SECOND);
        virtual_ns += 3 * SECOND;
        steering_ns += i % 2 ? 0 : (virtual_ns - started) * 400 / 1000000;
        take_all(0);
    }
}

TEST(an_hour_of_saturation_stays_within_the_polling_period)
{
    enum {
        STREAMS = 12
    };
    simcuda_set_drift(21e-6);
    begin();
    CUstream streams[STREAMS];
    for (int i = 0; i < STREAMS; i++)
        streams[i] = gpu_new_stream();
    for (int64_t end = virtual_ns + HOUR; virtual_ns < end;) {
        for (int i = 0; i < STREAMS; i++)
            gpu_spin(streams[i], 10 * SECOND + random_up_to(SECOND));
        enqueue(streams[0], SECOND);
        take_all(10 * MILLISECOND);
    }
    assert_between(worst_bound_ns, 0, 12 * MILLISECOND);
    for (int i = 0; i < STREAMS; i++)
        CU(cuStreamDestroy(streams[i]));
}

int main(int argc, char **argv)
{
    const struct CMUnitTest cases[] = {
        CASE(a_week_of_bursts_and_idle_spells_stays_within_microseconds),
        CASE(long_spans_gain_from_the_learnt_drift),
        CASE(bounds_hold_while_the_host_clock_is_steered),
        CASE(an_hour_of_saturation_stays_within_the_polling_period),
    };
    if (!gpu_is_simulated())
        return 77; /* Skipped: a real driver needs the real clock. */
    return RUN_CASES(cases);
}
