/* How long a wait sleeps between two looks at its event. A pure function of numbers. */
#pragma once

#include "core/expectation.h"

/* How long a default wait spins before it sleeps: enough for a launch and a short kernel. */
#define SPIN_TIME (35 * MICROSECOND)
#define LONGEST_NAP MILLISECOND

/* Naps are spaced so that waking uses one part in CPU_SHARE of a core. Where earlier waits show
 * that the end is not near, a few long naps save CPU, and the later ones spend it. */
static inline int64_t next_nap_ns(const struct expectation *waits, int64_t waited_ns,
                                  int64_t wake_cost_ns)
{
    enum {
        CPU_SHARE = 14,
        LEAST_SHARE = 4,    /* Near the expected end. */
        OVERDUE_SHARE = 64, /* In a long wait, naps grow to one part in this many of it. */
    };
    int64_t usual = LOAD(waits->usual_ns);
    int64_t quiet = shortest_likely_ns(waits);
    int64_t nap = CPU_SHARE * wake_cost_ns;
    if (waited_ns < quiet)
        /* Never more than has passed, in case this wait is far shorter than the others. */
        nap = min_ns(quiet - waited_ns, max_ns(nap, min_ns(waited_ns, (quiet - waited_ns) / 2)));
    else if (waited_ns < 2 * usual - quiet)
        nap = max_ns(nap * (usual - quiet) / usual, LEAST_SHARE * wake_cost_ns);
    if (waited_ns >= quiet)
        nap = max_ns(nap, (waited_ns - quiet) / OVERDUE_SHARE);
    return clamp_ns(nap, MICROSECOND, LONGEST_NAP);
}
