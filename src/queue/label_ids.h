/* The numbers of labels, for the whole process. A text has one number for as long as any queue
 * holds it, so a label that is passed to another queue never stands for another text there. */
#pragma once

#include "core/util.h"

enum {
    MOST_LABEL_IDS = 1 << 20
};

struct label_id {
    gpulap_label number;
    uint32_t holders;
    char text[];
};

/* These need LOCK_LABELS, which gpulap__label_ids_lock takes. */
gpulap_status gpulap__label_id_hold(const char *text, struct label_id **id);
void gpulap__label_id_drop(struct label_id *id);

void gpulap__label_ids_lock(void);
void gpulap__label_ids_unlock(void);
