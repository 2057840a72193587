/* A CPU function, on the host clock. */
#include "measure/sampling.h"

static gpulap_status take(struct method *method, bool is_warm_up, struct sample *sample)
{
    (void)is_warm_up;
    TRY(call_back(method->options.set_up, method->user, NULL));
    int64_t before = gpulap_now_ns();
    int64_t started = gpulap_now_ns();
    TRY(call_back(method->work, method->user, NULL));
    sample->ns = gpulap_now_ns() - started;
    sample->reference_ns = started - before;
    return GPULAP_OK;
}

gpulap_status gpulap_measure_cpu(gpulap_work work, void *user,
                                 const gpulap_measure_options *options,
                                 gpulap_measurement **measurement)
{
    struct method method;
    TRY(gpulap__method_init(&method, work, user, options, measurement));
    if (method.options.cache != GPULAP_CACHE_WARM)
        return fail_argument("Only the GPU's cache can be flushed; use the set-up callback.");
    method.take = take;
    method.least_excess_ns = 50; /* About one more reading of the clock. */
    method.resolution_ns = 10;
    return gpulap__method_run(&method, measurement);
}
