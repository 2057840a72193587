#include "queue/label_ids.h"

#include "core/locks.h"
#include "core/text_tree.h"

static struct {
    struct mutex lock;
    void *by_text;
    bool *is_taken; /* By number, less 1. */
    uint32_t count, highest, lowest_free;
} ids;

void gpulap__label_ids_lock(void)
{
    lock(&ids.lock, LOCK_LABELS);
}

void gpulap__label_ids_unlock(void)
{
    if (ids.count == 0) {
        free(ids.is_taken);
        ids.is_taken = NULL;
        ids.highest = ids.lowest_free = 0;
    }
    unlock(&ids.lock, LOCK_LABELS);
}

static gpulap_status find_free_number(void)
{
    while (ids.lowest_free < ids.highest && ids.is_taken[ids.lowest_free])
        ids.lowest_free++;
    if (ids.lowest_free < ids.highest)
        return GPULAP_OK;
    if (ids.highest == MOST_LABEL_IDS)
        return fail_saying(GPULAP_LIMIT, "All queues together hold at most 1048576 different "
                                         "labels; put what varies into the tag instead.");
    TRY(GROW(ids.is_taken, ids.highest));
    ids.is_taken[ids.highest++] = false;
    return GPULAP_OK;
}

gpulap_status gpulap__label_id_hold(const char *text, struct label_id **id)
{
    ASSERT_HELD(LOCK_LABELS);
    size_t length;
    TRY(measure_label(text, &length));
    *id = text_tree_find(&ids.by_text, text, offsetof(struct label_id, text));
    if (!*id) {
        TRY(find_free_number());
        *id = text_tree_add(&ids.by_text, text, offsetof(struct label_id, text));
        if (!*id)
            return fail(GPULAP_OUT_OF_MEMORY);
        (*id)->number = ids.lowest_free + 1;
        ids.is_taken[ids.lowest_free] = true;
        ids.count++;
    }
    (*id)->holders++;
    return GPULAP_OK;
}

void gpulap__label_id_drop(struct label_id *id)
{
    ASSERT_HELD(LOCK_LABELS);
    if (--id->holders > 0)
        return;
    uint32_t index = id->number - 1;
    ids.is_taken[index] = false;
    if (index < ids.lowest_free)
        ids.lowest_free = index;
    ids.count--;
    text_tree_remove(&ids.by_text, id->text);
    free(id);
}
