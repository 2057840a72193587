#include "queue/lanes.h"

static struct lane *find_or_make(struct lanes *lanes, uint64_t stream_id)
{
    struct lane *idle = NULL;
    for (uint32_t i = 0; i < lanes->count; i++) {
        struct lane *lane = &lanes->items[i];
        if (lane->stream_id == stream_id)
            return lane;
        if (!lane->entries.head && (!idle || lane->last_end_ns < idle->last_end_ns))
            idle = lane;
    }
    if (!idle || lanes->count < LASTING_LANES) {
        if (lanes->count >= LASTING_LANES && GROW(lanes->items, lanes->count) != GPULAP_OK)
            return NULL;
        idle = &lanes->items[lanes->count++];
    }
    *idle = (struct lane){.stream_id = stream_id};
    return idle;
}

void gpulap__lanes_sort(struct lanes *lanes)
{
    while (lanes->unsorted.head) {
        uint64_t stream_id = lanes->unsorted.head->stream_id;
        uint32_t *hint = &lanes->hints[stream_id % LASTING_LANES];
        struct lane *lane = &lanes->items[*hint];
        if (*hint >= lanes->count || lane->stream_id != stream_id) {
            lane = find_or_make(lanes, stream_id);
            if (!lane)
                return;
            *hint = (uint32_t)(lane - lanes->items);
        }
        fifo_push(&lane->entries, fifo_pop(&lanes->unsorted));
    }
}
