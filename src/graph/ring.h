/* What stamps need on the GPU: their module, their ring and their counters. Functions that take a
 * visit need it prepared, and one thread at a time. */
#pragma once

#include "core/visit.h"
#include "graph/records.h"

enum {
    MOST_SLOTS = LAUNCH_SLOT,
    SLOTS_PER_SLAB = 65536
};

/* Raised by the driver once a graph, its clones, their executables and replays are all gone. */
struct lifetime {
    struct flag is_over;
    SLIST_ENTRY(lifetime) link;
};

struct ring {
    struct cursor cursor;
    int64_t cost_ns; /* What a stamp adds to a graph, apart from the time that it notes itself. */
    CUmodule module;
    CUfunction stamp_kernel, clock_kernel;
    void *memory;
    CUdeviceptr memory_on_device;
    CUdeviceptr slabs[MOST_SLOTS / SLOTS_PER_SLAB + 1];

    /* While no queue has it. */
    LIST_ENTRY(ring) link;
    unsigned long long context_id;
    bool is_context_dead;
    SLIST_HEAD(, lifetime) graphs; /* That may still write to it. */
};

/* Waits for the kernels that are running. After a failure `ring` may be half made, or NULL. */
gpulap_status gpulap__ring_create(struct visit *visit, uint32_t bits, struct ring **ring);
/* Waits likewise. With a NULL visit it frees host memory only. */
void gpulap__ring_destroy(struct ring *ring, struct visit *visit);

/* No two are the same, or 0, for a very long time. */
uint32_t gpulap__ring_new_key(void);
gpulap_status gpulap__ring_allow_slot(struct ring *ring, struct visit *visit, uint32_t slot);

/* For a slot that is allowed, or LAUNCH_SLOT. */
struct stamp_arguments gpulap__ring_arguments(const struct ring *ring, uint32_t slot, uint32_t key,
                                              uint32_t ending_spans);

static inline CUDA_KERNEL_NODE_PARAMS_v2 one_thread_of(CUfunction kernel, void **arguments)
{
    return (CUDA_KERNEL_NODE_PARAMS_v2){.func = kernel,
                                        .gridDimX = 1,
                                        .gridDimY = 1,
                                        .gridDimZ = 1,
                                        .blockDimX = 1,
                                        .blockDimY = 1,
                                        .blockDimZ = 1,
                                        .kernelParams = arguments};
}

/* A word behind the records, for the clock kernel to write. */
static inline size_t ring_clock_offset(const struct ring *ring)
{
    return sizeof(struct record) << ring->cursor.bits;
}

static inline _Atomic uint64_t *ring_clock_word(const struct ring *ring)
{
    return (_Atomic uint64_t *)((char *)ring->memory + ring_clock_offset(ring));
}
