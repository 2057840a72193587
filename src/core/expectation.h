/* How long something usually takes: moving averages of its duration, and of how far each duration
 * was from that. One thread at a time learns, and any may ask. */
#pragma once

#include "core/locks.h"

enum {
    LEARNING_SHARE = 4 /* A new value moves an average by one part in this many. */
};

struct expectation {
    _Atomic int64_t usual_ns; /* 0 at first. */
    _Atomic int64_t scatter_ns;
};

static inline void expectation_learn(struct expectation *expected, int64_t ns)
{
    int64_t usual = LOAD(expected->usual_ns);
    int64_t scatter = LOAD(expected->scatter_ns);
    int64_t surprise = usual ? ns - usual : 0;
    STORE(expected->scatter_ns, scatter + (llabs(surprise) - scatter) / LEARNING_SHARE);
    STORE(expected->usual_ns, usual ? usual + surprise / LEARNING_SHARE : ns);
}

static inline int64_t shortest_likely_ns(const struct expectation *expected)
{
    return max_ns(LOAD(expected->usual_ns) - 2 * LOAD(expected->scatter_ns), 0);
}
