/**
 * @file
 * All of libgpulap. Summaries, traces and metrics are a second library: see report.h.
 *
 * **What a reading means.** A reading is time on a stream: from when the GPU reached one mark to
 * when it reached the next. It is not the sum of the kernels between them. A gap in which the
 * stream waits for the host to enqueue more lengthens it, and so does work of other streams that
 * takes the GPU meanwhile. It is in nanoseconds, but no finer than the device's tick, which NVIDIA
 * puts at about 0.5 us; `gpulap check` measures yours.
 */
#ifndef GPULAP_GPULAP_H
#define GPULAP_GPULAP_H

#include <gpulap/base.h>
#include <gpulap/context.h>
#include <gpulap/event.h>
#include <gpulap/graph.h>
#include <gpulap/measure.h>
#include <gpulap/queue.h>
#include <gpulap/status.h>
#include <gpulap/timer.h>

#endif
