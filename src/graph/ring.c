#include "graph/ring.h"

gpulap_status gpulap__ring_create(struct visit *visit, uint32_t size, struct ring **ring)
{
    struct ring *made = *ring = calloc(1, sizeof *made);
    if (!made)
        return fail(GPULAP_OUT_OF_MEMORY);
    made->context_id = visit->context->id;
    CUmodule module;
    TRY(CALL(visit, ModuleLoadData, &module, stamp_kernels));
    made->module = module;
    TRY(CALL(visit, ModuleGetFunction, &made->stamp_kernel, module, "gpulap_stamp"));
    TRY(CALL(visit, ModuleGetFunction, &made->root_kernel, module, "gpulap_stamp_root"));
    TRY(CALL(visit, ModuleGetFunction, &made->clock_kernel, module, "gpulap_clock"));
    TRY(CALL(visit, ModuleGetFunction, &made->short_kernel, module, "gpulap_short"));

    void *memory;
    TRY(CALL(visit, MemHostAlloc, &memory, (size + 1) * sizeof(struct cell),
             CU_MEMHOSTALLOC_DEVICEMAP));
    made->cells = memory;
    made->cursor = gpulap__cursor_start(made->cells, size);
    *ring_clock_word(made) = 1; /* As if a reading had arrived. */
    return CALL(visit, MemHostGetDevicePointer, &made->cells_on_device, memory, 0);
}

void gpulap__ring_destroy(struct ring *ring, struct visit *visit)
{
    /* First, since it waits for any stamp that is still running. */
    if (ring && visit && ring->module)
        visit->cu->ModuleUnload(ring->module);
    if (ring && visit && ring->cells)
        visit->cu->MemFreeHost(ring->cells);
    free(ring);
}

uint32_t gpulap__ring_take_counter(struct ring *ring)
{
    while (atomic_exchange(&ring->is_counter_busy[ring->next_counter % RUN_COUNTERS], false))
        ring->next_counter++;
    return ring->next_counter++ % RUN_COUNTERS;
}

void gpulap__ring_make_stamp(const struct ring *ring, const struct note *note,
                             struct stamp_kernel *kernel)
{
    gpulap__note_write(note, &kernel->arguments);
    kernel->arguments.cells = ring->cells_on_device;
    kernel->arguments.cell_mask = ring->cursor.size - 1;
    kernel->argument = &kernel->arguments;
    bool is_root = note->link_count == 0 && !note->is_launch;
    kernel->node = one_block_of(is_root ? ring->root_kernel : ring->stamp_kernel, STAMP_THREADS,
                                &kernel->argument);
}
