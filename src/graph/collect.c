#include "graph/collect.h"

#include "core/event.h"

/* The smallest ring takes longer than this to fill, even with 16 streams of nothing but marks. */
#define LONGEST_POLL_PERIOD (10 * MILLISECOND)
#define SWEEP_PERIOD (10 * MILLISECOND)

/* So that a poll is brief even when sampling discards all that it reads. */
enum {
    MOST_STAMPS_IN_A_POLL = 8192
};

struct collection {
    struct graphs *graphs;
    struct ring *ring;
    int64_t steering_ns;
    uint64_t lost_spans;
};

int64_t gpulap__graphs_poll_period(const struct graphs *graphs)
{
    return min_ns(graphs->queue->alarm.limits.longest_ns, LONGEST_POLL_PERIOD);
}

void gpulap__graphs_sweep(struct graphs *graphs)
{
    const struct plan *in_use = graphs->next_span == NONE ? NULL : graphs->plan;
    uint64_t never_ended = gpulap__plans_sweep(&graphs->plans, graphs->ring, in_use);
    if (never_ended > 0)
        gpulap__queue_count_untimed(graphs->queue, never_ended);
    graphs->has_plans = !TAILQ_EMPTY(&graphs->plans.by_check);
}

static void open_replay(struct graphs *graphs, struct site *root, const struct stamp *stamp)
{
    struct replay *replay = &root->replay;
    const struct launch *launch = gpulap__launches_match(&graphs->launches, stamp, replay->launch);
    replay->launch = launch ? launch->id : 0;
    if (launch)
        replay->number = launch->replay;
    /* The key varies the choice, for graphs that are captured anew for each replay. */
    replay->is_sampled =
        launch ? launch->expected.lane != NULL
               : is_sampled(LOAD(graphs->queue->one_in), replay->number - 1, graphs->plan->key);
}

static void place(struct collection *collection, struct site *site, const struct stamp *stamp)
{
    struct graphs *graphs = collection->graphs;
    const struct launch *launch = gpulap__launches_find(&graphs->launches, site->replay.launch);
    struct instant at =
        gpulap__stamp_clock_place(&graphs->clock, stamp->entered_ns,
                                  launch ? launch->enqueued_ns : 0, collection->steering_ns);
    site->host_ns = max_ns(at.ns, site->host_ns);
    site->error_ns = gpulap__stated_error_ns(at, site->host_ns);
}

/* After a loss there is no telling which replays were those of the launches in flight. */
static void forget_launches_after_loss(struct graphs *graphs, const struct cursor *cursor)
{
    if (graphs->last_lost_accounted != cursor->last_lost)
        gpulap__launches_remove_all(&graphs->launches);
    graphs->last_lost_accounted = cursor->last_lost;
}

/* Leaves in `graphs` the spans that end at the stamp. */
static void read_stamp(struct collection *collection, const struct stamp *stamp)
{
    struct graphs *graphs = collection->graphs;
    forget_launches_after_loss(graphs, &collection->ring->cursor);
    collection->lost_spans += stamp->spans_ended; /* Until they are found to have a start. */
    if (stamp->slot == LAUNCH_SLOT)
        gpulap__launches_start(&graphs->launches, stamp);
    struct slot slot = plans_slot(&graphs->plans, stamp->slot);
    struct plan *plan = graphs->plan = slot.plan;
    if (!plan)
        return;
    if (plan->open_count > 0) /* The capture is over, so they can no longer end. */
        gpulap__queue_count_untimed(graphs->queue, plan->open_count);
    plan->open_count = 0;
    plan->last_read = stamp->position;
    TAILQ_REMOVE(&graphs->plans.by_use, plan, by_use);
    TAILQ_INSERT_HEAD(&graphs->plans.by_use, plan, by_use);

    const struct planned_mark *mark = &plan->marks[slot.mark];
    struct ring_facts facts = {collection->ring->cost_ns, collection->ring->cursor.last_lost};
    struct site *site = graphs->site = gpulap__pair(plan, slot.mark, stamp, facts);
    if (!site || !site->is_paired) {
        gpulap__launches_remove_running(&graphs->launches); /* One may wait for these spans. */
        return;
    }
    collection->lost_spans -=
        mark->span_count < stamp->spans_ended ? mark->span_count : stamp->spans_ended;
    if (mark->link_count == 0)
        open_replay(graphs, site, stamp);
    if (graphs->queue->timeline)
        place(collection, site, stamp);
    graphs->next_span = mark->first_span;
}

static void fill(gpulap_result *result, const struct graphs *graphs,
                 const struct planned_span *span, const struct launch *launch)
{
    const struct site *stop = graphs->site;
    struct span_time time = gpulap__span_time(graphs->plan, span, stop);
    *result = result_of(span->label, span->parent, span->tag);
    result->replay = stop->replay.number;
    if (graphs->queue->timeline && launch)
        result->enqueued_ns = launch->enqueued_ns;
    result->duration_ns = time.duration_ns;
    result->flags = time.flags;
    if (graphs->queue->timeline) {
        result->began_ns = time.start->host_ns;
        result->ended_ns = stop->host_ns;
        result->error_ns = max_ns(time.start->error_ns, stop->error_ns);
    }
}

/* False if the store ran out of room. */
static bool commit_spans(struct graphs *graphs)
{
    struct store *store = &graphs->queue->store;
    while (graphs->next_span != NONE) {
        const struct planned_span *span = &graphs->plan->spans[graphs->next_span];
        const struct replay *replay = &graphs->site->replay;
        struct launch *launch = gpulap__launches_find(&graphs->launches, replay->launch);
        if (replay->is_sampled) {
            gpulap_result *result = store_reserve_reading(store);
            if (!result)
                return false;
            fill(result, graphs, span, launch);
            gpulap__store_commit_reading(store, launch ? &launch->expected : NULL);
        }
        if (launch)
            gpulap__launches_count_span(&graphs->launches, launch, graphs->next_span,
                                        graphs->site->entered_ns);
        graphs->next_span = span->next;
    }
    return true;
}

/* Sampling would have passed over most of them. */
static void count_lost(gpulap_queue *queue, uint64_t spans)
{
    unsigned one_in = LOAD(queue->one_in);
    if (spans == 0 || one_in == 0)
        return;
    queue_lock(queue);
    queue->store.counters.dropped += (spans + one_in - 1) / one_in;
    queue_unlock(queue);
}

/* Tells whether the ring was emptied. */
static bool read_ring(struct graphs *graphs, int64_t now)
{
    struct collection collection = {.graphs = graphs, .ring = graphs->ring};
    bool is_empty = false;
    for (int count = 0; count < MOST_STAMPS_IN_A_POLL && commit_spans(graphs); count++) {
        struct stamp stamp;
        is_empty = !gpulap__records_next(&collection.ring->cursor, &stamp);
        if (is_empty)
            break;
        if (count == 0 && graphs->queue->timeline)
            collection.steering_ns = gpulap__clock_steering_ns();
        read_stamp(&collection, &stamp);
    }
    if (is_empty)
        graphs->clock.found_empty_ns = now;
    count_lost(graphs->queue, collection.lost_spans);
    return is_empty;
}

static int64_t collect(struct graphs *graphs, const struct poll_setting *poll)
{
    if (!read_ring(graphs, poll->now))
        return poll->now;
    if (poll->now >= graphs->next_sweep_ns) {
        graphs->next_sweep_ns = poll->now + SWEEP_PERIOD;
        gpulap__graphs_sweep(graphs);
    }
    if (!graphs->has_plans) {
        gpulap__launches_remove_all(&graphs->launches);
        return GPULAP_FOREVER;
    }
    int64_t likely_ns = gpulap__launches_forecast(&graphs->launches, poll);
    return min_ns(within_limits(graphs->queue->alarm.limits, likely_ns, poll->now),
                  poll->now + gpulap__graphs_poll_period(graphs));
}

int64_t gpulap__graphs_collect(struct source *source, const struct poll_setting *poll)
{
    struct graphs *graphs = (struct graphs *)source;
    if (!graphs->has_plans)
        return GPULAP_FOREVER;
    /* Stamps that stop coming are the only other sign of a fault. This ends the context if so. */
    if (poll->visit && poll->checks_faults)
        gpulap__event_query(poll->visit, graphs->event);

    int64_t due_ns = poll->now + gpulap__graphs_poll_period(graphs);
    graphs_lock(graphs);
    /* The ring's memory goes with the context. */
    if (poll->visit)
        due_ns = collect(graphs, poll);
    else if (poll->has_ended)
        due_ns =
            gpulap__launches_fail(&graphs->launches, &poll->failure) ? poll->now : GPULAP_FOREVER;
    graphs_unlock(graphs);
    return due_ns;
}

bool gpulap__graphs_have_more(struct source *source)
{
    struct graphs *graphs = (struct graphs *)source;
    graphs_lock(graphs);
    bool has_more =
        graphs->has_plans && (graphs->next_span != NONE || records_have_more(graphs->ring->cursor));
    graphs_unlock(graphs);
    return has_more;
}
