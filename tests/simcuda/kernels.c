/* What kernels do. PTX is not run: a few known kernels act here, at the moment that they start or
 * end, and the others only take the time of an empty one. */
#include "sim.h"

#include "graph/stamp.h"

enum {
    STAMP_TIME = 950,
    STAMP_INSIDE = 256
};

static int64_t stamp_slowness_ns, throttled_until_ns;
static int slow_stamp_period = 1, stamps_made;
static double throttle;

void simcuda_slow_stamps(int64_t ns, int one_in)
{
    stamp_slowness_ns = ns;
    slow_stamp_period = one_in;
}

/* A binary heap, soonest first. */
static struct effect *effects;
static size_t effect_count, effect_room;

static bool is_named(const struct kernel *kernel, const char *name)
{
    return kernel->function && strcmp(kernel->function->name, name) == 0;
}

static bool is_stamp(const struct kernel *kernel)
{
    return is_named(kernel, "gpulap_stamp") || is_named(kernel, "gpulap_stamp_root");
}

void *sim_host_pointer(CUdeviceptr address)
{
    return (void *)(uintptr_t)address; // NOLINT(performance-no-int-to-ptr)
}

struct kernel sim_kernel(CUfunction function, void **arguments)
{
    struct kernel kernel = {.function = function, .duration_ns = EMPTY_KERNEL_TIME};
    for (size_t i = 0, at = 0; i < function->parameter_count; i++) {
        size_t words = (function->parameter_sizes[i] + 7) / 8;
        if (at + words <= sizeof kernel.words / sizeof *kernel.words)
            memcpy(&kernel.words[at], arguments[i], function->parameter_sizes[i]);
        at += words;
    }
    if (is_named(&kernel, "spin") || is_named(&kernel, "clocked_spin"))
        kernel.duration_ns += (int64_t)kernel.words[0];
    if (is_stamp(&kernel))
        kernel.duration_ns =
            STAMP_TIME + (++stamps_made % slow_stamp_period ? 0 : stamp_slowness_ns);
    return kernel;
}

void simcuda_throttle(double fraction, int64_t until_ns)
{
    ENTER_TO_UNDO();
    throttle = fraction;
    throttled_until_ns = until_ns;
}

/* Only the gate notices that contexts take turns. */
static struct watch watch_clocks(CUcontext context, int64_t start, uint64_t ns)
{
    struct watch watch = {.ns = ns};
    watch.cycles = (uint64_t)((double)ns * (double)CLOCK_KHZ / 1e6 *
                              (start < throttled_until_ns ? throttle : 1));
    for (CUstream other = sim_streams; other; other = other->next)
        if (sim_family(other->context) != sim_family(context) &&
            (other->head || other->idle_at_ns > start))
            watch.gaps = (ns + CONTEXT_TURN) / (2 * (uint64_t)CONTEXT_TURN);
    watch.gaps_ns = watch.gaps * CONTEXT_TURN;
    watch.longest_gap_ns = watch.gaps ? CONTEXT_TURN : 0;
    return watch;
}

int64_t sim_run_gate(const struct op *op, CUcontext context, int64_t start)
{
    const uint64_t number = op->kernel.words[1], watch_ns = op->kernel.words[3];
    int64_t watched = start + (int64_t)watch_ns;
    int64_t end = watched + (int64_t)op->kernel.words[2];
    if (op->gate->opened >= number)
        end = sim_later(watched, sim_now()) + (int64_t)op->kernel.words[4] * 1000000 / CLOCK_KHZ;
    else if (sim_now() >= end)
        op->gate->timed_out = number;
    else
        return NEVER;
    op->gate->watch = watch_clocks(context, start, watch_ns);
    return end;
}

static void stamp(const struct effect *effect, uint64_t now)
{
    struct stamp_arguments with;
    memcpy(&with, effect->kernel.words, sizeof with);
    CUmodule module = effect->kernel.function->module;
    uint32_t position = (uint32_t)module->head;
    module->head += with.step;
    uint64_t run = 0;
    if (is_named(&effect->kernel, "gpulap_stamp_root")) {
        if (!module->counters)
            module->counters = sim_allocate(RUN_COUNTERS * sizeof(uint64_t));
        uint64_t *counter = &module->counters[with.counter];
        *counter = *counter >> 32 == with.key ? *counter : (uint64_t)with.key << 32;
        run = (uint32_t)(*counter)++;
    }
    with.values[VALUE_CLOCK] = now;
    with.values[VALUE_IDENTITY] = effect->grid_id << 32 | run;
    with.values[VALUE_PROGRESS] = module->head >> 32 << 32 | STAMP_INSIDE;
    struct cell *cells = sim_host_pointer(with.cells);
    for (uint32_t i = 0; i < (uint32_t)with.step; i++, position++) {
        uint64_t tag = (uint64_t)(2 * position + (i == 0)) << 32;
        cells[position & with.cell_mask].words[0] = tag | (uint32_t)with.values[i];
        cells[position & with.cell_mask].words[1] = tag | with.values[i] >> 32;
    }
}

static void apply(const struct effect *effect)
{
    const struct kernel *kernel = &effect->kernel;
    uint64_t now = (uint64_t)sim_gpu_time(effect->at_ns) / 32 * 32;
    if (effect->at_ns >= sim_fault_at_ns)
        return;
    if (is_stamp(kernel))
        stamp(effect, now);
    if (is_named(kernel, "gpulap_clock"))
        *(_Atomic uint64_t *)sim_host_pointer(kernel->words[0]) = now;
    if (is_named(kernel, "clocked_spin")) {
        _Atomic uint64_t *clocks = sim_host_pointer(kernel->words[1]);
        clocks[0] = now;
        clocks[1] = now + kernel->words[0];
    }
}

void sim_schedule(struct effect effect)
{
    if (effect.kernel.function && effect.kernel.function->faults && effect.at_ns < sim_fault_at_ns)
        sim_fault_at_ns = effect.at_ns;
    if (!is_stamp(&effect.kernel) && !is_named(&effect.kernel, "gpulap_clock") &&
        !is_named(&effect.kernel, "clocked_spin"))
        return;
    if (effect_count == effect_room)
        effects = sim_reallocate(effects, (effect_room += effect_room + 64) * sizeof *effects);
    size_t at = effect_count++;
    for (; at > 0 && effects[(at - 1) / 2].at_ns > effect.at_ns; at = (at - 1) / 2)
        effects[at] = effects[(at - 1) / 2];
    effects[at] = effect;
}

void sim_apply_effects(void)
{
    for (int64_t now = effect_count ? sim_now() : 0; effect_count && effects[0].at_ns <= now;) {
        apply(&effects[0]);
        struct effect last = effects[--effect_count];
        size_t at = 0;
        for (size_t child; (child = 2 * at + 1) < effect_count; at = child) {
            child += child + 1 < effect_count && effects[child + 1].at_ns < effects[child].at_ns;
            if (effects[child].at_ns >= last.at_ns)
                break;
            effects[at] = effects[child];
        }
        effects[at] = last;
    }
}

static void run_polynomial(const uint64_t *words)
{
    float *y = sim_host_pointer(words[0]);
    const float *x = sim_host_pointer(words[1]);
    for (uint64_t i = 0; i < words[2]; i++) {
        float sum = 0;
        for (uint64_t term = 0; term < words[3]; term++)
            sum = sum * x[i] + 1;
        y[i] = sum;
    }
}

CUresult cuLaunchKernel(CUfunction function, unsigned grid_x, unsigned grid_y, unsigned grid_z,
                        unsigned block_x, unsigned block_y, unsigned block_z, unsigned shared_bytes,
                        CUstream stream, void **arguments, void **extra)
{
    ENTER();
    (void)grid_x, (void)grid_y, (void)grid_z, (void)shared_bytes, (void)extra;
    if ((uint64_t)block_x * block_y * block_z > 1024)
        return CUDA_ERROR_INVALID_VALUE;
    struct kernel kernel = sim_kernel(function, arguments);
    struct op op = {.kernel = kernel, .duration_ns = kernel.duration_ns};
    if (is_named(&kernel, "gpulap_gate"))
        op.gate = sim_host_pointer(kernel.words[0]);
    if (is_named(&kernel, "polynomial"))
        run_polynomial(kernel.words);
    return sim_work(stream, CU_GRAPH_NODE_TYPE_KERNEL, op);
}
