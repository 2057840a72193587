/* A queue's life, options and counters. */
#include "queue/queue.h"

#include "event.h"
#include "graph/plan.h"
#include "queue/timeline.h"
#include "queue/wake.h"
#include "sized.h"

enum {
    DEFAULT_CAPACITY = 4096
};

static void release(struct member *member, struct visit *visit)
{
    gpulap_queue *queue = (gpulap_queue *)member;
    for (uint32_t i = 0; i < queue->pool.marks_touched; i++)
        if (!queue->pool.marks[i].is_lent)
            gpulap__event_destroy(visit, &queue->pool.marks[i].event);
    if (queue->timeline)
        gpulap__timeline_release(queue->timeline, visit);
}

static void wake(struct member *member)
{
    gpulap_queue *queue = (gpulap_queue *)member;
    queue_lock(queue);
    bool has_pending = queue->pool.spans_spare < queue->pool.capacity;
    gpulap__wake_at(queue, has_pending ? gpulap_now_ns() : GPULAP_FOREVER);
    queue_unlock(queue);
}

static gpulap_status read_options(const gpulap_queue_options *given, gpulap_queue_options *options)
{
    *options = (gpulap_queue_options){0};
    TRY(sized_import(options, sizeof *options, given));
    if (options->capacity == 0)
        options->capacity = DEFAULT_CAPACITY;
    if (options->max_delay_ns == 0)
        options->max_delay_ns = DEFAULT_DELAY;

    if (options->capacity > GPULAP_MAX_CAPACITY)
        return fail_saying(GPULAP_LIMIT, "A queue's capacity is at most 4194304 spans.");
    if (options->flags & ~(uint32_t)GPULAP_QUEUE_TIMELINE)
        return fail_argument("flags is not a sum of gpulap_queue_flags.");
    if (options->max_delay_ns < 10 * MICROSECOND || options->max_delay_ns > 3600 * SECOND)
        return fail_argument("max_delay_ns is not between 10 us and an hour.");
    return GPULAP_OK;
}

static gpulap_status set_up(gpulap_queue *queue, gpulap_context *context,
                            const gpulap_queue_options *options)
{
    uint32_t capacity = options->capacity;
    /* An arbitrary first serial number, so that one queue does not accept another's handles. */
    uint64_t seed = mix_bits((uint64_t)gpulap_now_ns());
    *queue = (gpulap_queue){
        .member = {.release = release, .wake = wake},
        .references = 1,
        .one_in = 1,
        .plans = gpulap__plans_new(seed),
        .alarm = -1,
        .pool = {.spans = calloc(capacity, sizeof(struct span)),
                 .marks = calloc(capacity, 2 * sizeof(struct mark)),
                 .capacity = capacity,
                 .spans_spare = capacity,
                 .marks_spare = 2 * capacity,
                 .latest = seed - seed % GPULAP_MAX_CAPACITY},
        .due_ns = GPULAP_FOREVER,
        .alarm_ns = GPULAP_FOREVER,
        .lanes.items = calloc(LASTING_LANES, sizeof(struct lane)),
        .labels.lock = PTHREAD_MUTEX_INITIALIZER,
    };
    gpulap__wake_configure(queue, options->max_delay_ns);
    if (!queue->plans || !queue->pool.spans || !queue->pool.marks || !queue->lanes.items)
        return fail(GPULAP_OUT_OF_MEMORY);
    TRY(gpulap__alarm_open(&queue->alarm));

    struct visit visit;
    TRY(visit_begin(&visit, context));
    gpulap__member_add(&queue->member, context);
    gpulap_status status = options->flags & GPULAP_QUEUE_TIMELINE
                               ? gpulap__timeline_create(&visit, &queue->timeline)
                               : GPULAP_OK;
    visit_end(&visit);
    return status;
}

gpulap_status gpulap_queue_create(gpulap_context *context, const gpulap_queue_options *options,
                                  gpulap_queue **queue)
{
    if (queue)
        *queue = NULL;
    if (!context || !queue)
        return fail_null();
    gpulap_queue_options chosen;
    TRY(read_options(options, &chosen));
    gpulap_queue *made = malloc(sizeof *made);
    if (!made)
        return fail(GPULAP_OUT_OF_MEMORY);
    gpulap_status status = set_up(made, context, &chosen);
    if (status == GPULAP_OK)
        *queue = made;
    else
        gpulap_queue_destroy(made);
    return status;
}

void gpulap__queue_unreference(gpulap_queue *queue)
{
    if (atomic_fetch_sub(&queue->references, 1) != 1)
        return;
    gpulap__member_remove(&queue->member);
    if (queue->alarm >= 0)
        gpulap__alarm_close(queue->alarm);
    gpulap__plans_free(queue->plans);
    gpulap__labels_free(&queue->labels);
    free(queue->timeline);
    free(queue->lanes.items);
    free(queue->pool.marks);
    free(queue->pool.spans);
    free(queue);
}

void gpulap_queue_destroy(gpulap_queue *queue)
{
    if (!queue)
        return;
    queue->is_destroyed = true;
    gpulap__queue_unreference(queue);
}

gpulap_status gpulap_queue_label(gpulap_queue *queue, const char *text, gpulap_label *label)
{
    if (!text || !label)
        return fail_null();
    *label = 0;
    TRY(queue_check(queue));
    struct label *interned;
    TRY(gpulap__labels_intern(&queue->labels, text, &interned));
    *label = interned->id;
    return GPULAP_OK;
}

gpulap_status gpulap_queue_sample(gpulap_queue *queue, uint32_t one_in)
{
    TRY(queue_check(queue));
    queue->one_in = one_in;
    return GPULAP_OK;
}

gpulap_status gpulap_queue_count(gpulap_queue *queue, gpulap_queue_counters *counters)
{
    if (!counters)
        return fail_null();
    TRY(queue_check(queue));
    queue_lock(queue);
    gpulap_queue_counters counted = queue->counters;
    counted.pending = queue_pending(queue);
    int64_t now = gpulap_now_ns();
    int64_t oldest = now;
    const struct span *span = queue->pool.spans;
    for (uint64_t unseen = counted.pending; unseen > 0; span++)
        if (span->state > SPAN_RESERVED) {
            oldest = min_ns(oldest, span->enqueued_ns);
            unseen--;
        }
    queue_unlock(queue);

    counted.oldest_age_ns = now - oldest;
    return sized_export(counters, &counted, sizeof counted);
}
