#include "bench.h"

#include <pthread.h>

enum {
    MOST_LANES = 16
};

static struct {
    pthread_t thread;
    _Atomic bool should_stop;
    size_t lanes, room;
    _Atomic uint64_t *words;
    struct sighting *sightings;
    size_t launched[MOST_LANES];
    _Atomic size_t seen[MOST_LANES];
} watcher;

static void *watch(void *unused)
{
    for (int64_t last_round = gpulap_now_ns(); !watcher.should_stop;) {
        int64_t this_round = gpulap_now_ns();
        for (size_t lane = 0; lane < watcher.lanes; lane++) {
            size_t next = lane * watcher.room + watcher.seen[lane];
            for (; watcher.seen[lane] < watcher.room && watcher.words[next]; watcher.seen[lane]++)
                watcher.sightings[next++] = (struct sighting){last_round, gpulap_now_ns()};
        }
        last_round = this_round;
    }
    return unused;
}

void watcher_start(size_t lanes, size_t kernels_per_lane)
{
    memset(&watcher, 0, sizeof watcher);
    watcher.lanes = lanes;
    watcher.room = kernels_per_lane;
    watcher.words = gpu_mapped_words(lanes * kernels_per_lane);
    watcher.sightings = calloc(lanes * kernels_per_lane, sizeof *watcher.sightings);
    if (!watcher.sightings || pthread_create(&watcher.thread, NULL, watch, NULL) != 0)
        abort();
}

size_t watcher_spin(size_t lane, CUstream on, int64_t ns)
{
    size_t number = watcher.launched[lane]++;
    if (number == watcher.room)
        abort();
    gpu_spin_and_tell(on, ns, &watcher.words[lane * watcher.room + number]);
    return number;
}

struct sighting watcher_sighting(size_t lane, size_t number)
{
    while (watcher.seen[lane] <= number)
        ;
    return watcher.sightings[lane * watcher.room + number];
}

int64_t watcher_cpu_ns(void)
{
    clockid_t clock;
    pthread_getcpuclockid(watcher.thread, &clock);
    return cpu_time_ns(clock);
}

void watcher_stop(void)
{
    watcher.should_stop = true;
    pthread_join(watcher.thread, NULL);
    CU(cuMemFreeHost((void *)watcher.words));
    free(watcher.sightings);
}
