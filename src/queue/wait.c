/* Blocking on a queue: polls, with sleeps on the same alarm that an event loop would watch. */
#include "event.h"
#include "queue/wake.h"

/* With the lock held, which is let go meanwhile. */
static void sleep_on_alarm(gpulap_queue *queue, int64_t ns)
{
    unsigned interrupts = queue->interrupts;
    queue->sleepers++;
    gpulap__wake_at(queue, queue->due_ns);
    queue_unlock(queue);
    gpulap__alarm_wait(queue->alarm, ns);
    queue_lock(queue);
    queue->sleepers--;
    queue->interrupted_sleepers -= queue->interrupts != interrupts;
    gpulap__wake_at(queue, queue->due_ns);
}

/* Passes the time until the next poll, or says why there is not to be one. */
static gpulap_status pause_between_polls(gpulap_queue *queue, unsigned interrupts, int64_t waited,
                                         int64_t timeout_ns)
{
    bool always_spins = queue->member.context->wait_mode == GPULAP_WAIT_SPIN;
    queue_lock(queue);
    bool spins = always_spins || (waited < SPIN_TIME && queue->due_ns != GPULAP_FOREVER);
    if (!spins && queue->interrupts == interrupts && waited < timeout_ns)
        sleep_on_alarm(queue, timeout_ns - waited);
    bool is_interrupted = queue->interrupts != interrupts;
    queue_unlock(queue);

    if (is_interrupted)
        return fail(GPULAP_INTERRUPTED);
    return waited >= timeout_ns ? fail(GPULAP_TIMEOUT) : GPULAP_OK;
}

static gpulap_status poll_until(gpulap_queue *queue, unsigned interrupts, int64_t timeout_ns,
                                gpulap_result *results, size_t capacity, size_t *count)
{
    int64_t started = gpulap_now_ns();
    for (int64_t waited = 0;; waited = gpulap_now_ns() - started) {
        gpulap_status status = gpulap_queue_poll(queue, results, capacity, count);
        if (status != GPULAP_NOT_READY)
            return status;
        TRY(pause_between_polls(queue, interrupts, waited, timeout_ns));
    }
}

gpulap_status gpulap_queue_wait(gpulap_queue *queue, int64_t timeout_ns, gpulap_result *results,
                                size_t capacity, size_t *count)
{
    if (count)
        *count = 0;
    TRY(check_timeout(timeout_ns));
    TRY(queue_check(queue));
    queue_lock(queue);
    bool was_owed = queue->owes_interrupt;
    unsigned interrupts = queue->interrupts;
    queue->owes_interrupt = false;
    queue->waiters++;
    queue_unlock(queue);

    gpulap_status status =
        was_owed ? fail(GPULAP_INTERRUPTED)
                 : poll_until(queue, interrupts, timeout_ns, results, capacity, count);

    /* A wait that was interrupted but has something else to say passes it on to the next. */
    queue_lock(queue);
    queue->waiters--;
    queue->owes_interrupt |= queue->interrupts != interrupts && status != GPULAP_INTERRUPTED;
    queue_unlock(queue);
    return status;
}

gpulap_status gpulap_queue_interrupt(gpulap_queue *queue)
{
    TRY(queue_check(queue));
    queue_lock(queue);
    queue->interrupts++;
    queue->owes_interrupt |= queue->waiters == 0;
    queue->interrupted_sleepers = queue->sleepers;
    gpulap__wake_at(queue, queue->due_ns);
    queue_unlock(queue);
    return GPULAP_OK;
}
