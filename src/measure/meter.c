#include "measure/meter.h"

#include "core/event.h"
#include "measure/statistics.h"

static gpulap_status launch(struct visit *visit, CUfunction kernel, CUstream stream,
                            void **arguments)
{
    return CALL(visit, LaunchKernel, kernel, 1, 1, 1, 1, 1, 1, 0, stream, arguments, NULL);
}

gpulap_status gpulap__meter_launch_empty(struct visit *visit, CUstream stream, void *meter)
{
    return launch(visit, ((gpulap_meter *)meter)->empty_kernel, stream, NULL);
}

static gpulap_status enqueue_trial(gpulap_meter *meter, struct visit *visit, CUstream stream,
                                   const struct trial *trial)
{
    int64_t patience = trial->gate_ns;
    if (patience > 0)
        TRY(launch(visit, meter->gate_kernel, stream,
                   (void *[]){&meter->words_on_device, &meter->gates, &patience}));
    TRY(gpulap__event_record(visit, meter->start, stream));
    TRY(trial->enqueue(visit, stream, trial->argument));
    return gpulap__event_record(visit, meter->stop, stream);
}

gpulap_status gpulap__meter_time(gpulap_meter *meter, struct visit *visit, CUstream stream,
                                 const struct trial *trial, int64_t *ns, bool *gate_held)
{
    meter->gates++;
    gpulap_status status = enqueue_trial(meter, visit, stream, trial);
    meter->words->opened = meter->gates;
    TRY(status);
    /* A sleep would let the GPU idle between samples. */
    TRY(gpulap__event_wait(visit, meter->stop, GPULAP_WAIT_SPIN, trial->timeout_ns, NULL));
    *gate_held = trial->gate_ns > 0 && meter->words->timed_out != meter->gates;
    return gpulap__event_interval(visit, meter->start, meter->stop, ns);
}

gpulap_status gpulap__meter_flush(gpulap_meter *meter, struct visit *visit, CUstream stream)
{
    if (!meter->flush_buffer) {
        CUdevice device;
        int l2_bytes;
        CUdeviceptr buffer;
        TRY(CALL(visit, CtxGetDevice, &device));
        TRY(CALL(visit, DeviceGetAttribute, &l2_bytes, CU_DEVICE_ATTRIBUTE_L2_CACHE_SIZE, device));
        meter->flush_bytes = 2 * (size_t)l2_bytes; /* Replacement is not strictly by age. */
        TRY(CALL(visit, MemAlloc, &buffer, meter->flush_bytes));
        meter->flush_buffer = buffer;
    }
    return CALL(visit, MemsetD8Async, meter->flush_buffer, 0, meter->flush_bytes, stream);
}

static gpulap_status build_graph(gpulap_meter *meter, struct visit *visit, CUstream stream,
                                 int length, CUgraphExec *executable)
{
    TRY(CALL(visit, StreamBeginCapture, stream, CU_STREAM_CAPTURE_MODE_RELAXED));
    gpulap_status status = GPULAP_OK;
    for (int i = 0; i < length && status == GPULAP_OK; i++)
        status = gpulap__meter_launch_empty(visit, stream, meter);
    CUgraph graph = NULL;
    CUresult ended = visit->cu->StreamEndCapture(stream, &graph);
    if (status == GPULAP_OK)
        status = visit_result(visit, ended, "cuStreamEndCapture");
    if (status == GPULAP_OK)
        status = CALL(visit, GraphInstantiateWithFlags, executable, graph, 0);
    if (graph)
        visit->cu->GraphDestroy(graph);
    return status;
}

static gpulap_status launch_graph(struct visit *visit, CUstream stream, void *executable)
{
    return CALL(visit, GraphLaunch, executable, stream);
}

/* Gives 0 if the gate will not hold. */
static gpulap_status time_graph(gpulap_meter *meter, struct visit *visit, CUstream stream,
                                CUgraphExec executable, int64_t *ns)
{
    enum {
        RUNS = 9
    };
    const struct trial trial = {launch_graph, executable, SHORTEST_GATE, 60 * SECOND};
    int64_t readings[RUNS];
    int64_t sorted[RUNS];
    *ns = 0;
    for (int count = 0, misses = 0; count < RUNS;) {
        bool gate_held;
        TRY(gpulap__meter_time(meter, visit, stream, &trial, &readings[count], &gate_held));
        count += gate_held;
        misses = gate_held ? 0 : misses + 1;
        if (misses == GATE_CHANCES)
            return GPULAP_OK;
    }
    *ns = gpulap__median(readings, RUNS, sorted).ns;
    return GPULAP_OK;
}

static gpulap_status time_empty_kernels(gpulap_meter *meter, struct visit *visit, CUstream stream,
                                        int count, int64_t *ns)
{
    CUgraphExec executable;
    TRY(build_graph(meter, visit, stream, count, &executable));
    gpulap_status status = time_graph(meter, visit, stream, executable, ns);
    visit->cu->GraphExecDestroy(executable);
    return status;
}

/* In a graph kernels run back to back, so what one more adds is its true time. */
static gpulap_status calibrate(gpulap_meter *meter, struct visit *visit)
{
    enum {
        FEW = 8,
        MANY = 72
    };
    CUstream stream;
    TRY(CALL(visit, StreamCreate, &stream, CU_STREAM_NON_BLOCKING));
    int64_t few_ns = 0;
    int64_t many_ns = 0;
    gpulap_status status = time_empty_kernels(meter, visit, stream, FEW, &few_ns);
    if (status == GPULAP_OK && few_ns > 0)
        status = time_empty_kernels(meter, visit, stream, MANY, &many_ns);
    visit->cu->StreamDestroy(stream);
    meter->empty_kernel_ns = max_ns((many_ns - few_ns) / (MANY - FEW), 0);
    return status;
}

static void release(struct member *member)
{
    gpulap_meter *meter = (gpulap_meter *)member;
    event_give_back(member, meter->start, EVENT_PLAIN);
    event_give_back(member, meter->stop, EVENT_PLAIN);
    event_give_back(member, meter->done, EVENT_SPECIAL);
}

static void free_gpu_memory(gpulap_meter *meter, struct visit *visit)
{
    /* First, since it waits for a gate that is still reading its words after a timeout. */
    visit->cu->ModuleUnload(meter->module);
    if (meter->flush_buffer)
        visit->cu->MemFree(meter->flush_buffer);
    if (meter->words)
        visit->cu->MemFreeHost(meter->words);
}

static gpulap_status set_up(gpulap_meter *meter, struct visit *visit)
{
    TRY(visit_prepare(visit));
    TRY(gpulap__event_take(visit, &meter->start));
    TRY(gpulap__event_take(visit, &meter->stop));
    TRY(gpulap__event_create(visit, CU_EVENT_DISABLE_TIMING, &meter->done));

    CUmodule module;
    TRY(CALL(visit, ModuleLoadData, &module, meter_kernels));
    meter->module = module;
    TRY(CALL(visit, ModuleGetFunction, &meter->gate_kernel, module, "gpulap_gate"));
    TRY(CALL(visit, ModuleGetFunction, &meter->empty_kernel, module, "gpulap_empty"));

    void *words;
    TRY(CALL(visit, MemHostAlloc, &words, sizeof *meter->words, CU_MEMHOSTALLOC_DEVICEMAP));
    meter->words = words;
    meter->words->opened = meter->words->timed_out = 0;
    TRY(CALL(visit, MemHostGetDevicePointer, &meter->words_on_device, words, 0));
    return calibrate(meter, visit);
}

gpulap_status gpulap_meter_create(gpulap_context *context, gpulap_meter **meter)
{
    if (meter)
        *meter = NULL;
    if (!context || !meter)
        return fail_null();
    gpulap_meter *made = calloc(1, sizeof *made);
    if (!made)
        return fail(GPULAP_OUT_OF_MEMORY);
    made->member = (struct member){.release = release, .prevents_detach = true};
    struct visit visit;
    gpulap_status status = gpulap__member_add(&made->member, context);
    if (status == GPULAP_OK)
        status = visit_begin(&visit, context);
    if (status == GPULAP_OK) {
        status = set_up(made, &visit);
        visit_end(&visit);
    }
    if (status == GPULAP_OK)
        *meter = made;
    else
        gpulap_meter_destroy(made);
    return status;
}

void gpulap_meter_destroy(gpulap_meter *meter)
{
    if (!meter)
        return;
    gpulap_error error = *gpulap_last_error();
    struct visit visit;
    if (meter->module && visit_begin(&visit, meter->member.context) == GPULAP_OK) {
        if (visit_prepare(&visit) == GPULAP_OK)
            free_gpu_memory(meter, &visit);
        visit_end(&visit);
    }
    gpulap__set_error(&error);
    gpulap__member_remove(&meter->member);
    free(meter);
}
