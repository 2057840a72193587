/* From stamps to readings in the queue's store. */
#pragma once

#include "graph/graphs.h"

/* A source's calls. */
int64_t gpulap__graphs_collect(struct source *source, const struct poll_setting *poll);
bool gpulap__graphs_have_more(struct source *source);

/* Nobody tells us when a graph runs, so from its first one on a queue is polled this often. */
int64_t gpulap__graphs_poll_period(const struct graphs *graphs);
