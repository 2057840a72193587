/* What a queue takes a mark to cost. tests/python/test_torch.py does this under real load. */
#include "graph/fixture.h"

/* A new queue measures the cost while one stamp in `one_in` is late. */
static void calibrate_with_late_stamps(int64_t late_ns, int one_in)
{
    simcuda_slow_stamps(late_ns, one_in);
    reopen_queue((gpulap_queue_options){0});
    CU(cuGraphDestroy(capture_spans(1)));
}

static int64_t reading_with_slower_stamps(int64_t slower_ns)
{
    simcuda_slow_stamps(slower_ns, 1);
    source = capture_spans(1);
    replay_and_collect(1);
    destroy_graphs();
    return results[0].duration_ns;
}

TEST(a_later_queue_measures_the_cost_of_a_mark_again)
{
    ONLY_SIMULATED();
    int64_t first_ns = reading_with_slower_stamps(0);
    calibrate_with_late_stamps(MICROSECOND, 1);
    assert_between(reading_with_slower_stamps(MICROSECOND) - first_ns, -200, 200);
}

TEST(a_first_queue_on_a_busy_gpu_takes_the_usual_cost)
{
    ONLY_SIMULATED();
    IN_OWN_PROCESS(NULL); /* Where no earlier queue has left a cost. */
    calibrate_with_late_stamps(80 * MICROSECOND, 1);
    int64_t busy_ns = reading_with_slower_stamps(0);
    calibrate_with_late_stamps(0, 1);
    assert_between(busy_ns - reading_with_slower_stamps(0), -400, 400);
}

TEST(a_later_queue_on_a_busy_gpu_keeps_the_known_cost)
{
    ONLY_SIMULATED();
    int64_t first_ns = reading_with_slower_stamps(MICROSECOND);
    calibrate_with_late_stamps(8 * MICROSECOND, 3);
    assert_between(reading_with_slower_stamps(MICROSECOND) - first_ns, -200, 200);
}

int main(int argc, char **argv)
{
    const struct CMUnitTest cases[] = {
        OWN_CASE(a_later_queue_measures_the_cost_of_a_mark_again),
        OWN_CASE(a_first_queue_on_a_busy_gpu_takes_the_usual_cost),
        OWN_CASE(a_later_queue_on_a_busy_gpu_keeps_the_known_cost),
    };
    return RUN_CASES(cases);
}
