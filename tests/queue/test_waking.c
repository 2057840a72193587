/* How late an event loop learns of results, and how often it wakes, and what it concludes, on a
 * virtual clock. */
#include "core/naps.h"
#include "support/virtual_clock.h"

#include <math.h>

static struct loop {
    int64_t wake_cost_ns;
    int64_t wakes, results, total_delay_ns, worst_delay_ns;
    int64_t ends[64]; /* By tag. */
} loop;

static uint64_t seed;

static void start_loop(int64_t wake_cost_ns)
{
    gpulap_queue_destroy(queue);
    open_queue((gpulap_queue_options){0});
    loop = (struct loop){.wake_cost_ns = wake_cost_ns};
    seed = 3;
}

static void enqueue(uint64_t tag, int64_t ns)
{
    span_of_spin(stream, tag, ns);
    loop.ends[tag] = simcuda_idle_at(stream);
}

static void await_one(void)
{
    gpulap_result result;
    size_t count;
    do {
        virtual_ns += gpulap_queue_next_poll_ns(queue);
        cpu_ns += loop.wake_cost_ns;
        loop.wakes++;
    } while (gpulap_queue_poll(queue, &result, 1, &count) == GPULAP_NOT_READY);
    int64_t delay_ns = virtual_ns - loop.ends[result.tag];
    loop.results++;
    loop.total_delay_ns += delay_ns;
    loop.worst_delay_ns = max_ns(loop.worst_delay_ns, delay_ns);
}

/* Lengths are log-uniform. The first spans, from which the queue learns, are not counted. */
static void run_spans(int64_t shortest_ns, int64_t longest_ns, uint64_t in_flight)
{
    for (uint64_t i = 0; i < 200; i++) {
        if (i == 30)
            loop.wakes = loop.results = loop.total_delay_ns = loop.worst_delay_ns = 0;
        double ratio = pow((double)longest_ns / (double)shortest_ns, random_fraction(&seed));
        enqueue(i % 64, llround((double)shortest_ns * ratio));
        if (i + 1 >= in_flight)
            await_one();
    }
    while (counters().pending > 0)
        await_one();
}

static void assert_loop(int64_t most_mean_delay_ns, int64_t most_wakes_for_each)
{
    assert_between(loop.total_delay_ns / loop.results, 0, most_mean_delay_ns);
    assert_between(loop.wakes, 1, most_wakes_for_each * loop.results);
    assert_between(loop.worst_delay_ns, 0, MILLISECOND + 10 * MICROSECOND);
}

TEST(steady_spans_are_found_at_once_with_few_wake_ups)
{
    start_loop(5 * MICROSECOND);
    run_spans(1960 * MICROSECOND, 2040 * MICROSECOND, 1);
    assert_loop(15 * MICROSECOND, 6);
}

TEST(so_are_spans_that_queue_behind_one_another)
{
    start_loop(5 * MICROSECOND);
    run_spans(1960 * MICROSECOND, 2040 * MICROSECOND, 8);
    assert_loop(20 * MICROSECOND, 6);
}

TEST(spans_of_any_length_are_found_within_a_small_share_of_it)
{
    start_loop(5 * MICROSECOND);
    run_spans(200 * MICROSECOND, 20 * MILLISECOND, 1);
    assert_loop(70 * MICROSECOND, 65);
}

TEST(a_host_whose_wake_ups_cost_more_makes_fewer)
{
    start_loop(4 * MICROSECOND);
    run_spans(200 * MICROSECOND, 2 * MILLISECOND, 1);
    int64_t cheap_wakes = loop.wakes;
    start_loop(10 * MICROSECOND);
    run_spans(200 * MICROSECOND, 2 * MILLISECOND, 1);
    assert_between(loop.wakes, 1, cheap_wakes * 6 / 10);
}

TEST(a_span_far_shorter_than_its_labels_others_is_within_the_longest_delay)
{
    start_loop(5 * MICROSECOND);
    run_spans(50 * MILLISECOND, 50 * MILLISECOND, 1);
    enqueue(0, MICROSECOND);
    await_one();
    assert_loop(30 * MICROSECOND, 55);
}

/* One span of 2.5 ms in each replay. */
static void run_replays(bool tells)
{
    start_loop(5 * MICROSECOND);
    gpu_begin_capture(stream);
    span_of_spin(stream, 0, 2500 * MICROSECOND);
    CUgraph source = gpu_end_capture(stream);
    CUgraphExec executable = gpu_instantiate(source);
    gpulap_graph *graph;
    assert_ok(gpulap_graph_create(queue, source, executable, &graph));
    for (int i = 0; i < 100; i++) {
        if (i == 10)
            loop.wakes = loop.results = loop.total_delay_ns = 0;
        if (tells)
            assert_ok(gpulap_graph_launch(graph, stream));
        else
            CU(cuGraphLaunch(executable, stream));
        loop.ends[0] = simcuda_idle_at(stream);
        await_one();
    }
    gpulap_graph_destroy(graph);
    CU(cuGraphExecDestroy(executable));
    CU(cuGraphDestroy(source));
    objects_left_to_context = RING_OBJECTS;
}

TEST(a_replay_is_found_within_the_longest_delay_or_at_once_if_we_are_told)
{
    run_replays(false);
    assert_loop(MILLISECOND, 4);
    run_replays(true);
    assert_loop(25 * MICROSECOND, 5);
}

/* A timer's wait for work of 1 to 3 ms. Gives the median delay, and the percentage of a core. */
static int64_t run_waits(bool learns, int64_t *cpu_percent)
{
    const int64_t cost_ns = 6 * MICROSECOND;
    struct wait_history waits = {0};
    int64_t delays[1000], naps = 0, total_ns = 0;
    for (int i = 0; i < 1000; i++) {
        int64_t length = MILLISECOND + (int64_t)(random_next(&seed) % (2 * MILLISECOND));
        int64_t waited = SPIN_TIME, naps_before = naps;
        for (; waited < length; naps++)
            waited += next_nap_ns(&waits, waited, cost_ns);
        if (learns)
            wait_history_learn(&waits, waited, (naps - naps_before) * cost_ns);
        delays[i] = waited - length;
        total_ns += waited;
    }
    *cpu_percent = 100 * naps * cost_ns / total_ns;
    qsort(delays, COUNT_OF(delays), sizeof *delays, compare_ns);
    return delays[COUNT_OF(delays) / 2];
}

TEST(a_timer_spends_its_cpu_where_the_end_is_likely)
{
    int64_t cpu_percent;
    int64_t unlearnt_ns = run_waits(false, &cpu_percent);
    assert_between(cpu_percent, 1, 7);
    assert_between(run_waits(true, &cpu_percent), 0, unlearnt_ns * 9 / 10);
    assert_between(cpu_percent, 1, 7);
}

TEST(a_timer_that_expects_long_work_still_finds_short_work_soon)
{
    struct wait_history waits = {0};
    wait_history_learn(&waits, SECOND, 0);
    for (int64_t waited = SPIN_TIME; waited < SECOND; waited *= 2)
        assert_between(next_nap_ns(&waits, waited, 6 * MICROSECOND), 1,
                       clamp_ns(waited, 100 * MICROSECOND, MILLISECOND));
}

/* The host ends each lap as the GPU is halfway through it, and takes as long over one as the GPU.
 */
TEST(a_host_that_keeps_pace_half_a_span_ahead_is_not_taken_for_a_slow_one)
{
    start_loop(0);
    gpulap_span span = begin_span(stream, 0);
    int flagged = 0;
    for (int i = 0; i < 2000; i++) {
        gpu_spin(stream, 4 * MILLISECOND);
        virtual_ns = simcuda_idle_at(stream) - 2 * MILLISECOND;
        assert_ok(gpulap_span_lap(queue, &span, label));
        virtual_ns += i < 1000 ? 0 : 1900 * MICROSECOND;
        gpulap_result result;
        while (gpulap_queue_poll(queue, &result, 1, &(size_t){0}) == GPULAP_OK)
            flagged += result.flags != 0;
    }
    assert_int_equal(flagged, 0);
    virtual_ns += SECOND;
}

int main(int argc, char **argv)
{
    const struct CMUnitTest cases[] = {
        CASE(steady_spans_are_found_at_once_with_few_wake_ups),
        CASE(so_are_spans_that_queue_behind_one_another),
        CASE(spans_of_any_length_are_found_within_a_small_share_of_it),
        CASE(a_host_whose_wake_ups_cost_more_makes_fewer),
        CASE(a_span_far_shorter_than_its_labels_others_is_within_the_longest_delay),
        CASE(a_replay_is_found_within_the_longest_delay_or_at_once_if_we_are_told),
        CASE(a_timer_spends_its_cpu_where_the_end_is_likely),
        CASE(a_timer_that_expects_long_work_still_finds_short_work_soon),
        CASE(a_host_that_keeps_pace_half_a_span_ahead_is_not_taken_for_a_slow_one),
    };
    return RUN_VIRTUAL_CASES(cases);
}
