/* A queue's labels. Finding one by number takes no lock. */
#pragma once

#include "os.h"

#include <gpulap/queue.h>
#include <pthread.h>

struct label {
    gpulap_label id;
    atomic_uint offered; /* To sampling, which goes by label so that rare ones get their share. */
    _Atomic int64_t usual_ns; /* What its spans have lately taken, give or take; 0 at first. */
    _Atomic int64_t scatter_ns;
    char text[];
};

enum {
    LABELS_PER_PAGE = 256
};

struct labels {
    atomic_uint count;
    struct label **pages[GPULAP_MAX_LABELS / LABELS_PER_PAGE]; /* Paged, so that none ever moves. */
    pthread_mutex_t lock;
    void *by_text;
};

gpulap_status gpulap__labels_intern(struct labels *labels, const char *text, struct label **label);
void gpulap__labels_free(struct labels *labels);

static inline gpulap_status fail_label(void)
{
    return fail_argument("The label did not come from gpulap_queue_label on this queue.");
}

static inline gpulap_status labels_find(const struct labels *labels, gpulap_label id,
                                        struct label **label)
{
    unsigned index = id - 1;
    if (index >= atomic_load_explicit(&labels->count, memory_order_acquire))
        return fail_label();
    *label = labels->pages[index / LABELS_PER_PAGE][index % LABELS_PER_PAGE];
    return GPULAP_OK;
}

static inline int64_t label_shortest_likely_ns(const struct label *label)
{
    int64_t usual_ns = atomic_load_explicit(&label->usual_ns, memory_order_relaxed);
    return max_ns(usual_ns - 2 * atomic_load_explicit(&label->scatter_ns, memory_order_relaxed), 0);
}
