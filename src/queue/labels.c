#include "queue/labels.h"

#include <search.h>

/* The tree holds pointers to the labels' texts, so that a bare string serves as a key. */
static struct label *label_of(void *text)
{
    return (struct label *)((char *)text - offsetof(struct label, text));
}

static int compare_texts(const void *a, const void *b)
{
    return strcmp(a, b);
}

static void free_label(void *text)
{
    free(label_of(text));
}

static gpulap_status add(struct labels *labels, const char *text, size_t length,
                         struct label **label)
{
    unsigned index = labels->count;
    if (index == GPULAP_MAX_LABELS)
        return fail_saying(GPULAP_LIMIT, "A queue holds at most 65536 labels; put what varies "
                                         "into the tag instead.");
    struct label ***page = &labels->pages[index / LABELS_PER_PAGE];
    if (!*page)
        *page = calloc(LABELS_PER_PAGE, sizeof(struct label *));
    struct label *made = *page ? calloc(1, sizeof *made + length + 1) : NULL;
    if (!made)
        return fail(GPULAP_OUT_OF_MEMORY);
    made->id = index + 1;
    memcpy(made->text, text, length);
    if (!tsearch(made->text, &labels->by_text, compare_texts)) {
        free(made);
        return fail(GPULAP_OUT_OF_MEMORY);
    }
    *label = (*page)[index % LABELS_PER_PAGE] = made;
    labels->count = index + 1;
    return GPULAP_OK;
}

gpulap_status gpulap__labels_intern(struct labels *labels, const char *text, struct label **label)
{
    size_t length;
    TRY(measure_label(text, &length));
    gpulap_status status = GPULAP_OK;
    pthread_mutex_lock(&labels->lock);
    void **found = tfind(text, &labels->by_text, compare_texts);
    if (found)
        *label = label_of(*found);
    else
        status = add(labels, text, length, label);
    pthread_mutex_unlock(&labels->lock);
    return status;
}

void gpulap__labels_free(struct labels *labels)
{
    tdestroy(labels->by_text, free_label);
    for (size_t i = 0; i < COUNT_OF(labels->pages); i++)
        free(labels->pages[i]);
}
