/* Something other than streams that makes results for a queue: its marked graphs. */
#pragma once

#include "queue/forecast.h"

/* What the poller tells its source. */
struct poll_setting {
    struct visit *visit;  /* NULL if the context cannot be entered. */
    gpulap_error failure; /* Why not. */
    bool has_ended;
    bool checks_faults; /* It is time to ask the driver whether the device has failed. */
    int64_t now, wake_cost_ns;
};

struct source {
    /* Commits readings to the store, as far as there is room. Gives the time to call it again. */
    int64_t (*collect)(struct source *, const struct poll_setting *);
    /* Whether it has more that has finished. Only during a visit. */
    bool (*has_more)(struct source *);
    /* Puts in its own oldest span, if older. `oldest_age_ns` holds when that was begun. */
    void (*name_oldest)(struct source *, gpulap_queue_counters *);
    /* Called when the rate of sampling is about to change. Only during a visit. */
    void (*end_rate)(struct source *);
    /* As a member's release. */
    void (*release)(struct source *);
    void (*destroy)(struct source *);
};
