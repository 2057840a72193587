#include "graph/records.h"

struct cursor gpulap__records_start(void *memory, uint32_t bits)
{
    memset(memory, 0xff, sizeof(struct record) << bits); /* The turn before the first. */
    return (struct cursor){.records = memory, .bits = bits};
}

/* False while it is half written. */
static bool read_whole(const struct record *record, uint64_t *words)
{
    uint64_t differences = 0;
    for (size_t i = 0; i < COUNT_OF(record->words); i++) {
        words[i] = atomic_load_explicit(&record->words[i], memory_order_acquire);
        differences |= words[i] ^ words[0];
    }
    return (differences & 0xff) == 0;
}

bool gpulap__records_next(struct cursor *cursor, struct stamp *stamp)
{
    uint32_t size = UINT32_C(1) << cursor->bits;
    uint64_t words[COUNT_OF(cursor->records->words)];
    for (;;) {
        uint32_t wanted = (uint32_t)cursor->position;
        uint32_t index = wanted & (size - 1);
        if (!read_whole(&cursor->records[index], words))
            return false;
        uint32_t ahead = (((uint32_t)words[3] >> 16) << cursor->bits | index) - wanted;
        if (ahead == 0)
            break;
        if (ahead == -size)
            return false;
        /* Overtaken: go on from the oldest stamp that may be left. */
        cursor->position += ahead - size + 1;
        cursor->last_lost = cursor->position;
    }
    cursor->latest_time_ns = records_time_ns(cursor, words[0] >> 8);
    cursor->position++;
    /* Less what the head's low half has carried into it. */
    uint32_t spans_ended = (uint32_t)((words[2] >> 32) - (cursor->position >> 32));
    *stamp = (struct stamp){
        .position = cursor->position,
        .entered_ns = cursor->latest_time_ns,
        .inside_ns = (int64_t)(words[3] >> 8 & 0xff) * INSIDE_UNIT,
        .slot = (uint32_t)words[2] >> 8,
        .tie = (uint32_t)words[1] >> 8,
        .run = (uint32_t)(words[1] >> 32),
        .grid_id = (uint32_t)(words[3] >> 32),
        .spans_ended = spans_ended - cursor->spans_ended,
    };
    cursor->spans_ended = spans_ended;
    return true;
}
