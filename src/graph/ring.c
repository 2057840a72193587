#include "graph/ring.h"

gpulap_status gpulap__ring_create(struct visit *visit, uint32_t bits, struct ring **ring)
{
    struct ring *made = *ring = calloc(1, sizeof *made);
    if (!made)
        return fail(GPULAP_OUT_OF_MEMORY);
    made->context_id = visit->context->id;
    CUmodule module;
    TRY(CALL(visit, ModuleLoadData, &module, stamp_kernels));
    made->module = module;
    TRY(CALL(visit, ModuleGetFunction, &made->stamp_kernel, module, "gpulap_stamp"));
    TRY(CALL(visit, ModuleGetFunction, &made->clock_kernel, module, "gpulap_clock"));

    void *memory;
    size_t size = (sizeof(struct record) << bits) + sizeof(uint64_t);
    TRY(CALL(visit, MemHostAlloc, &memory, size, CU_MEMHOSTALLOC_DEVICEMAP));
    made->memory = memory;
    made->cursor = gpulap__records_start(memory, bits);
    *ring_clock_word(made) = 1; /* As if one had arrived. */
    return CALL(visit, MemHostGetDevicePointer, &made->memory_on_device, memory, 0);
}

void gpulap__ring_destroy(struct ring *ring, struct visit *visit)
{
    if (!ring)
        return;
    /* First, since it waits for any stamp that is still running. */
    if (visit && ring->module)
        visit->cu->ModuleUnload(ring->module);
    if (visit && ring->memory)
        visit->cu->MemFreeHost(ring->memory);
    for (size_t i = 0; visit && i < COUNT_OF(ring->slabs); i++)
        if (ring->slabs[i])
            visit->cu->MemFree(ring->slabs[i]);
    free(ring);
}

uint32_t gpulap__ring_new_key(void)
{
    /* Far from the small numbers and the floats that fresh device memory is likely to hold. */
    static _Atomic uint32_t last_key = 0x9e3779b9;
    uint32_t key = ++last_key;
    return key ? key : ++last_key;
}

gpulap_status gpulap__ring_allow_slot(struct ring *ring, struct visit *visit, uint32_t slot)
{
    CUdeviceptr *slab = &ring->slabs[slot / SLOTS_PER_SLAB];
    CUdeviceptr made = *slab;
    if (!made)
        TRY(CALL(visit, MemAlloc, &made, SLOTS_PER_SLAB * sizeof(uint64_t)));
    *slab = made;
    return GPULAP_OK;
}

struct stamp_arguments gpulap__ring_arguments(const struct ring *ring, uint32_t slot, uint32_t key,
                                              uint32_t ending_spans)
{
    bool is_counted = slot != LAUNCH_SLOT;
    return (struct stamp_arguments){
        .records = ring->memory_on_device,
        .counter = is_counted ? ring->slabs[slot / SLOTS_PER_SLAB] +
                                    slot % SLOTS_PER_SLAB * sizeof(uint64_t)
                              : 0,
        .key = is_counted ? (uint64_t)key << 32 : key,
        .step = (uint64_t)ending_spans << 32 | 1,
        .slot = slot,
        .ring_bits = ring->cursor.bits,
    };
}
