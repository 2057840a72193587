/* What GPU measurements reuse: a gate, an empty kernel, a cache flusher and a calibration. */
#pragma once

#include "core/visit.h"
#include "measure/gate.h"

#include <gpulap/measure.h>

/* Long enough to enqueue a few thousand calls, and short enough not to be felt. */
#define SHORTEST_GATE (10 * MILLISECOND)
/* A gate can also run out because the host thread was held up, so it gets further chances. */
enum {
    GATE_CHANCES = 3
};

struct gpulap_meter {
    struct member member;
    CUmodule module;
    CUfunction gate_kernel, empty_kernel;
    struct gate_words *words;
    CUdeviceptr words_on_device;
    uint64_t gates;
    CUevent start, stop, done; /* `done` keeps no time, which makes it cheap. */
    CUdeviceptr flush_buffer;
    size_t flush_bytes;
    int64_t empty_kernel_ns; /* Its true time; 0 if no gate would hold for the calibration. */
};

/* One timed run of some work between the meter's events. */
struct trial {
    gpulap_status (*enqueue)(struct visit *, CUstream, void *);
    void *argument;
    int64_t gate_ns;    /* How long the gate holds at most; 0 for no gate. */
    int64_t timeout_ns; /* For the work. */
};

/* These need a prepared visit and a resolved stream. `gate_held` is false without a gate. */
gpulap_status gpulap__meter_time(gpulap_meter *meter, struct visit *visit, CUstream stream,
                                 const struct trial *trial, int64_t *ns, bool *gate_held);
gpulap_status gpulap__meter_flush(gpulap_meter *meter, struct visit *visit, CUstream stream);
/* To enqueue in a trial, with the meter as its argument. */
gpulap_status gpulap__meter_launch_empty(struct visit *visit, CUstream stream, void *meter);
