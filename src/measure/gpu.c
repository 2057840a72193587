/* GPU work: between gated events, or end to end on the host clock.
 *
 * An event pair reads a kernel 2.2 us long, and that excess shifts by 0.3 us with the stream and
 * from one launch to the next. So each sample is paired with one of an empty kernel, taken in just
 * the same way. */
#include "core/event.h"
#include "core/stream.h"
#include "measure/meter.h"
#include "measure/sampling.h"

#define LONGEST_GATE (250 * MILLISECOND)

struct gpu_method {
    struct method method;
    gpulap_meter *meter;
    struct visit *visit;
    CUstream stream;
    int64_t enqueue_ns; /* The host time of the callback, as last seen without a gate. */
    unsigned taken;
    int misses; /* Gates that have run out in a row. */
};

static gpulap_status enqueue_work(struct visit *visit, CUstream stream, void *argument)
{
    struct gpu_method *gpu = argument;
    gpulap_status status = call_back(gpu->method.work, gpu->method.user, stream);
    /* The callback may have done anything, and a fault is the deeper reason if it failed. */
    TRY(visit_check(visit));
    TRY(stream_refuse_capture(visit, &stream));
    return status;
}

static gpulap_status enqueue_and_clock_work(struct visit *visit, CUstream stream, void *argument)
{
    int64_t started = gpulap_now_ns();
    TRY(enqueue_work(visit, stream, argument));
    ((struct gpu_method *)argument)->enqueue_ns = gpulap_now_ns() - started;
    return GPULAP_OK;
}

static gpulap_status enqueue_nothing(struct visit *visit, CUstream stream, void *argument)
{
    (void)visit, (void)stream, (void)argument;
    return GPULAP_OK;
}

static gpulap_status flush_if_asked(struct gpu_method *gpu)
{
    return gpu->method.options.cache == GPULAP_CACHE_FLUSHED
               ? gpulap__meter_flush(gpu->meter, gpu->visit, gpu->stream)
               : GPULAP_OK;
}

static gpulap_status prepare_sample(struct gpu_method *gpu)
{
    TRY(call_back(gpu->method.options.set_up, gpu->method.user, gpu->stream));
    return flush_if_asked(gpu);
}

static void give_up_gate(struct gpu_method *gpu)
{
    gpu->method.flags |= GPULAP_MEASURED_GATE_TIMED_OUT;
    gpu->method.reference_true_ns = 0;
    gpu->method.least_excess_ns = 500;
}

static gpulap_status take_on_stream(struct method *method, bool is_warm_up, struct sample *sample)
{
    struct gpu_method *gpu = (struct gpu_method *)method;
    bool is_gated = !is_warm_up && !(method->flags & GPULAP_MEASURED_GATE_TIMED_OUT);
    int64_t gate_ns = is_gated ? clamp_ns(4 * gpu->enqueue_ns, SHORTEST_GATE, LONGEST_GATE) : 0;
    const struct trial reference = {method->reference_true_ns ? gpulap__meter_launch_empty
                                                              : enqueue_nothing,
                                    gpu->meter, gate_ns, method->options.timeout_ns};
    const struct trial work = {is_warm_up ? enqueue_and_clock_work : enqueue_work, gpu, gate_ns,
                               method->options.timeout_ns};

    /* The excess goes round a cycle of four trials. Strict turns would give the work one half of it
     * and the reference the other, so who goes first follows a sequence that has no period. */
    bool held[2];
    for (int turn = 0; turn < 2; turn++) {
        bool is_work = turn == __builtin_parity(gpu->taken);
        TRY(is_work ? prepare_sample(gpu) : flush_if_asked(gpu));
        TRY(gpulap__meter_time(gpu->meter, gpu->visit, gpu->stream, is_work ? &work : &reference,
                               is_work ? &sample->ns : &sample->reference_ns, &held[turn]));
    }
    gpu->taken += !is_warm_up;

    sample->is_void = is_gated && !(held[0] && held[1]);
    gpu->misses = sample->is_void ? gpu->misses + 1 : 0;
    sample->starts_over = gpu->misses == GATE_CHANCES;
    if (sample->starts_over)
        give_up_gate(gpu);
    return GPULAP_OK;
}

/* Unlike cuStreamSynchronize, this has a timeout. */
static gpulap_status synchronize(struct gpu_method *gpu)
{
    TRY(gpulap__event_record(gpu->visit, gpu->meter->done, gpu->stream));
    return gpulap__event_wait(gpu->visit, gpu->meter->done, GPULAP_WAIT_SPIN,
                              gpu->method.options.timeout_ns, NULL);
}

static gpulap_status take_end_to_end(struct method *method, bool is_warm_up, struct sample *sample)
{
    (void)is_warm_up;
    struct gpu_method *gpu = (struct gpu_method *)method;
    TRY(prepare_sample(gpu));
    TRY(synchronize(gpu));
    int64_t before = gpulap_now_ns();
    TRY(synchronize(gpu));
    int64_t started = gpulap_now_ns();
    TRY(enqueue_work(gpu->visit, gpu->stream, gpu));
    TRY(synchronize(gpu));
    sample->ns = gpulap_now_ns() - started;
    sample->reference_ns = started - before;
    return GPULAP_OK;
}

static gpulap_status measure(struct gpu_method *gpu, gpulap_work_kind kind,
                             gpulap_measurement **measurement)
{
    TRY(visit_prepare(gpu->visit));
    TRY(stream_refuse_capture(gpu->visit, &gpu->stream));

    struct method *method = &gpu->method;
    method->take = kind == GPULAP_WORK_END_TO_END ? take_end_to_end : take_on_stream;
    method->least_excess_ns = kind == GPULAP_WORK_END_TO_END ? MICROSECOND : 300;
    method->resolution_ns = 200;
    if (kind == GPULAP_WORK_KERNELS) {
        /* No kernel reads much below an empty one, and no kernel at all reads far below. */
        method->reference_true_ns = gpu->meter->empty_kernel_ns;
        method->least_excess_ns = -method->reference_true_ns / 2;
        if (method->reference_true_ns == 0)
            give_up_gate(gpu);
    }
    return gpulap__method_run(method, measurement);
}

gpulap_status gpulap_measure(gpulap_meter *meter, CUstream stream, gpulap_work_kind kind,
                             gpulap_work work, void *user, const gpulap_measure_options *options,
                             gpulap_measurement **measurement)
{
    struct visit visit;
    struct gpu_method gpu = {.meter = meter, .visit = &visit, .stream = stream};
    TRY(gpulap__method_init(&gpu.method, work, user, options, measurement));
    if (!meter)
        return fail_null();
    if (kind < GPULAP_WORK_KERNELS || kind > GPULAP_WORK_END_TO_END)
        return fail_argument("kind is not a gpulap_work_kind.");

    TRY(visit_begin(&visit, meter->member.context));
    gpulap_status status = measure(&gpu, kind, measurement);
    visit_end(&visit);
    return status;
}
