#include "queue/timeline.h"

#include "event.h"

#include <math.h>

/* Elapsed times are float32 and the clocks drift, so a mark needs an anchor close to it. The ring
 * reaches back 25 s for a queue that is seldom polled. */
#define ANCHOR_SPACING (50 * MILLISECOND)
enum {
    ANCHORS = 512
};

/* On an idle GPU the first record after a pause is seen in 25 us, and the next in 5. */
#define PATIENCE (60 * MICROSECOND)
#define TIGHT_BRACKET (8 * MICROSECOND)
enum {
    TRIES = 4
};

/* From an event's timestamp until the host can see it: usually, and at worst. */
#define USUAL_LAG 2000
#define WORST_LAG (10 * MICROSECOND)

/* While other streams are busy, a mark's timestamp trails the work before it by a few microseconds.
 * Users take the one for the other, so the bounds cover that too. */
#define MARK_LAG (5 * MICROSECOND)

/* The error bounds assume no more than this between the two oscillators; an H100 showed 21e-6. */
#define WORST_DRIFT 100e-6
#define DRIFT_PRECISION 10e-6

/* A best guess, inside an interval that holds the truth. */
struct instant {
    int64_t ns, low_ns, high_ns;
};

struct anchor {
    CUevent event;
    struct instant at;
    int64_t steering_ns;
    double drift; /* Host time gained per unit of GPU time, as known when it was made. */
};

struct timeline {
    _Atomic int64_t next_anchor_ns;
    atomic_bool is_in_flight;
    atomic_bool is_claimed; /* By the one thread that may use the next group of fields. */

    CUstream stream;
    CUevent events[ANCHORS];
    int64_t not_before_ns; /* Of the anchor in flight. */
    struct instant drift_base;
    int64_t gpu_ns_since_base;

    pthread_mutex_t lock; /* Never held across a driver call. */
    _Atomic uint64_t count;
    struct anchor anchors[ANCHORS];

    /* The poller's own. */
    struct anchor nearest; /* To the last mark placed, and so most likely to the next. */
    uint64_t nearest_number;
    int64_t steering_ns; /* As of this poll; GPULAP_NO_TIME until it is needed. */
};

static int64_t width(struct instant instant)
{
    return instant.high_ns - instant.low_ns;
}

static struct instant between(int64_t low_ns, int64_t high_ns)
{
    return (struct instant){low_ns + (high_ns - low_ns) / 2, low_ns, high_ns};
}

static struct instant project(const struct anchor *anchor, int64_t gap_ns, int64_t steering_ns)
{
    int64_t doubt =
        llrint(fabs((double)gap_ns) * WORST_DRIFT) + llabs(steering_ns - anchor->steering_ns);
    return (struct instant){anchor->at.ns + gap_ns + llrint((double)gap_ns * anchor->drift),
                            anchor->at.low_ns + gap_ns - doubt,
                            anchor->at.high_ns + gap_ns + doubt};
}

/* What the host saw for itself outranks a projection that contradicts it. */
static struct instant narrow(struct instant projected, struct instant seen)
{
    int64_t low = max_ns(projected.low_ns, seen.low_ns);
    int64_t high = min_ns(projected.high_ns, seen.high_ns);
    return low <= high ? (struct instant){clamp_ns(projected.ns, low, high), low, high} : seen;
}

static void learn_drift(struct timeline *timeline, struct anchor *anchor, int64_t gap_ns)
{
    timeline->gpu_ns_since_base += gap_ns;
    double gpu_ns = (double)timeline->gpu_ns_since_base;
    bool is_precise =
        (double)(width(timeline->drift_base) + width(anchor->at)) / 2 < gpu_ns * DRIFT_PRECISION;
    if (is_precise)
        anchor->drift = (double)(anchor->at.ns - timeline->drift_base.ns) / gpu_ns - 1;
    if (is_precise || gap_ns <= 0 || 4 * width(anchor->at) < width(timeline->drift_base)) {
        timeline->drift_base = anchor->at;
        timeline->gpu_ns_since_base = 0;
    }
}

static CUevent *next_event(struct timeline *timeline)
{
    return &timeline->events[timeline->count % ANCHORS];
}

/* Keeps the anchor in flight, which was done by `seen_ns`. */
static void keep_anchor(struct timeline *timeline, struct visit *visit, int64_t seen_ns)
{
    struct instant seen = between(timeline->not_before_ns, seen_ns);
    struct anchor anchor = {*next_event(timeline), seen, gpulap__clock_steering_ns(), 0};
    uint64_t count = timeline->count;
    int64_t gap_ns = 0;
    if (count > 0) {
        const struct anchor *last = &timeline->anchors[(count - 1) % ANCHORS];
        anchor.drift = last->drift;
        if (gpulap__event_interval(visit, last->event, anchor.event, &gap_ns) == GPULAP_OK)
            anchor.at = narrow(project(last, gap_ns, anchor.steering_ns), seen);
    }
    if (width(seen) <= TIGHT_BRACKET)
        anchor.at.ns = clamp_ns(seen_ns - USUAL_LAG, anchor.at.low_ns, anchor.at.high_ns);
    learn_drift(timeline, &anchor, gap_ns);

    pthread_mutex_lock(&timeline->lock);
    timeline->anchors[count % ANCHORS] = anchor;
    timeline->count = count + 1;
    pthread_mutex_unlock(&timeline->lock);
}

static gpulap_status look(struct timeline *timeline, struct visit *visit)
{
    int64_t before = gpulap_now_ns();
    int64_t zero;
    CUevent event = *next_event(timeline);
    gpulap_status status = gpulap__event_elapsed(visit, event, event, &zero);
    if (status == GPULAP_NOT_READY)
        timeline->not_before_ns = max_ns(timeline->not_before_ns, before - WORST_LAG);
    else
        timeline->is_in_flight = false;
    return status;
}

static gpulap_status record_and_watch(struct timeline *timeline, struct visit *visit,
                                      int64_t *seen_ns)
{
    CUevent *event = next_event(timeline);
    if (!*event)
        TRY(gpulap__event_create(visit, CU_EVENT_DEFAULT, event));
    int64_t started = timeline->not_before_ns = gpulap_now_ns();
    TRY(gpulap__event_record(visit, *event, timeline->stream));
    timeline->is_in_flight = true;
    *seen_ns = started;
    for (;;) {
        /* A thread that was held up still gets a last look, and so another try. */
        bool is_last = *seen_ns - started >= PATIENCE;
        gpulap_status status = look(timeline, visit);
        *seen_ns = gpulap_now_ns();
        if (status != GPULAP_NOT_READY || is_last)
            return status;
    }
}

/* Streams share channels, so an anchor can wait as long as the others run. It then stays in flight,
 * and later looks bracket it as best they can. */
static void make_anchor(struct timeline *timeline, struct visit *visit)
{
    int64_t seen_ns = 0;
    for (int try = 0; try < TRIES; try++) {
        if (record_and_watch(timeline, visit, &seen_ns) != GPULAP_OK)
            return;
        if (seen_ns - timeline->not_before_ns <= TIGHT_BRACKET)
            break;
    }
    keep_anchor(timeline, visit, seen_ns);
}

static void tend(struct timeline *timeline, struct visit *visit, bool may_record)
{
    if (atomic_exchange(&timeline->is_claimed, true))
        return;
    if (timeline->is_in_flight && look(timeline, visit) == GPULAP_OK)
        keep_anchor(timeline, visit, gpulap_now_ns());
    if (may_record && !timeline->is_in_flight)
        make_anchor(timeline, visit);
    timeline->is_claimed = false;
}

int64_t gpulap__timeline_refresh(struct timeline *timeline, struct visit *visit, int64_t now)
{
    if (now < atomic_load_explicit(&timeline->next_anchor_ns, memory_order_relaxed))
        return now;
    timeline->next_anchor_ns = now + ANCHOR_SPACING;
    tend(timeline, visit, true);
    return gpulap_now_ns();
}

void gpulap__timeline_watch(struct timeline *timeline, struct visit *visit)
{
    timeline->steering_ns = GPULAP_NO_TIME;
    if (timeline->is_in_flight)
        tend(timeline, visit, false);
}

/* Tells whether that is another anchor than before. There is at least one. */
static bool choose_nearest(struct timeline *timeline, int64_t ns)
{
    const struct anchor *ring = timeline->anchors;
    pthread_mutex_lock(&timeline->lock);
    uint64_t high = timeline->count - 1;
    uint64_t low = high < ANCHORS - 2 ? 0 : high - (ANCHORS - 2); /* The oldest is next to go. */
    while (low < high) {
        uint64_t middle = low + (high - low) / 2;
        if (ns <= between(ring[middle % ANCHORS].at.ns, ring[(middle + 1) % ANCHORS].at.ns).ns)
            high = middle;
        else
            low = middle + 1;
    }
    bool is_other = !timeline->nearest.event || timeline->nearest_number != high;
    timeline->nearest = ring[high % ANCHORS];
    timeline->nearest_number = high;
    pthread_mutex_unlock(&timeline->lock);
    return is_other;
}

/* GPULAP_NOT_READY until the mark is done. */
static gpulap_status locate(struct timeline *timeline, struct visit *visit, const struct mark *mark,
                            int64_t polled_ns, struct instant *at)
{
    int64_t gap_ns = 0;
    if (timeline->count == 0) {
        TRY(gpulap__event_elapsed(visit, mark->event, mark->event, &gap_ns));
        *at = between(mark->time_ns, gpulap_now_ns());
        return GPULAP_OK;
    }
    if (timeline->steering_ns == GPULAP_NO_TIME)
        timeline->steering_ns = gpulap__clock_steering_ns();
    if (!timeline->nearest.event)
        choose_nearest(timeline, mark->time_ns);

    /* The first reading shows where the mark is, and so whether another anchor is nearer. */
    for (bool may_move = true;; may_move = false) {
        gpulap_status status =
            gpulap__event_elapsed(visit, timeline->nearest.event, mark->event, &gap_ns);
        if (timeline->count >= timeline->nearest_number + ANCHORS) {
            choose_nearest(timeline, mark->time_ns); /* Its event has been recorded anew. */
            continue;
        }
        TRY(status);
        *at = project(&timeline->nearest, gap_ns, timeline->steering_ns);
        if (!may_move || llabs(gap_ns) < ANCHOR_SPACING || !choose_nearest(timeline, at->ns))
            break;
    }
    bool is_well_inside = at->high_ns < polled_ns && at->high_ns >= mark->time_ns;
    *at = narrow(*at, between(mark->time_ns, is_well_inside ? polled_ns : gpulap_now_ns()));
    return GPULAP_OK;
}

gpulap_status gpulap__timeline_place(struct timeline *timeline, struct visit *visit,
                                     struct lane *lane, struct mark *mark, int64_t polled_ns)
{
    struct instant at;
    TRY(locate(timeline, visit, mark, polled_ns, &at));

    /* Anchors disagree a little, which must not reorder a stream. Branches have no order. */
    if (mark->origin != IN_REPLAY)
        lane->floor_ns = lane->latest_ns;
    int64_t ns = max_ns(at.ns, lane->floor_ns);
    if (mark->previous)
        ns = max_ns(ns, mark->previous->time_ns);
    lane->latest_ns = max_ns(lane->latest_ns, ns);

    mark->time_ns = ns;
    mark->error_ns = max_ns(ns - at.low_ns + MARK_LAG, at.high_ns - ns);
    mark->is_placed = true;
    return GPULAP_OK;
}

gpulap_status gpulap__timeline_create(struct visit *visit, struct timeline **timeline)
{
    struct timeline *made = *timeline = calloc(1, sizeof *made);
    if (!made)
        return fail(GPULAP_OUT_OF_MEMORY);
    pthread_mutex_init(&made->lock, NULL);
    TRY(gpulap__visit_make_current(visit));
    CUstream stream;
    TRY(CALL(visit, StreamCreate, &stream, CU_STREAM_NON_BLOCKING));
    made->stream = stream;
    return GPULAP_OK;
}

void gpulap__timeline_release(struct timeline *timeline, struct visit *visit)
{
    for (size_t i = 0; i < ANCHORS; i++)
        gpulap__event_destroy(visit, &timeline->events[i]);
    if (timeline->stream)
        visit->cu->StreamDestroy(timeline->stream);
}
