#include "bench.h"

#include <libgen.h>
#include <limits.h>
#include <math.h>

void series_add(struct series *series, int64_t value)
{
    if (series->count == MOST_VALUES)
        abort();
    series->values[series->count++] = value;
}

double quantile(int64_t *values, size_t count, double fraction)
{
    qsort(values, count, sizeof *values, compare_ns);
    return (double)values[(size_t)(fraction * (double)(count - 1) + 0.5)];
}

double series_total(const struct series *series)
{
    double total = 0;
    for (size_t i = 0; i < series->count; i++)
        total += (double)series->values[i];
    return total;
}

double series_median(struct series *series)
{
    return quantile(series->values, series->count, 0.5);
}

int64_t log_uniform(uint64_t *seed, int64_t low, int64_t high)
{
    return llround((double)low * pow((double)high / (double)low, random_fraction(seed)));
}

int64_t cpu_time_ns(clockid_t clock)
{
    struct timespec used;
    clock_gettime(clock, &used);
    return used.tv_sec * SECOND + used.tv_nsec;
}

gpulap_queue *new_queue(gpulap_queue_options options, gpulap_label *label)
{
    gpulap_queue *queue;
    options.size = sizeof options;
    MUST(gpulap_queue_create(gl, &options, &queue));
    MUST(gpulap_queue_label(queue, "work", label));
    return queue;
}

void take_finished(gpulap_queue *queue, gpulap_result *results, size_t count)
{
    static gpulap_result scratch[64];
    for (size_t done = 0, more; done < count; done += more)
        MUST(results ? gpulap_queue_poll(queue, results + done, count - done, &more)
                     : gpulap_queue_poll(queue, scratch, COUNT_OF(scratch), &more));
}

int64_t time_empty_polls(gpulap_queue *queue, int count)
{
    gpulap_result result;
    size_t taken;
    int64_t started = gpulap_now_ns();
    for (int i = 0; i < count; i++)
        if (gpulap_queue_poll(queue, &result, 1, &taken) != GPULAP_NOT_READY)
            abort();
    return (gpulap_now_ns() - started) / count;
}

struct replayable make_replayable(CUgraph source, gpulap_queue *told)
{
    struct replayable made = {gpu_instantiate(source), NULL};
    if (told)
        MUST(gpulap_graph_create(told, source, made.executable, &made.graph));
    CU(cuGraphDestroy(source));
    return made;
}

void replay(const struct replayable *graph, CUstream on)
{
    if (graph->graph)
        MUST(gpulap_graph_launch(graph->graph, on));
    else
        CU(cuGraphLaunch(graph->executable, on));
}

int64_t time_replay(const struct replayable *graph)
{
    static CUevent start, stop;
    if (!start) {
        start = gpu_new_event(0);
        stop = gpu_new_event(0);
    }
    gate held = gate_close(stream);
    CU(cuEventRecord(start, stream));
    replay(graph, stream);
    CU(cuEventRecord(stop, stream));
    gate_open(held);
    CU(cuStreamSynchronize(stream));
    return elapsed_ns(start, stop);
}

void destroy_replayable(const struct replayable *graph)
{
    gpulap_graph_destroy(graph->graph);
    CU(cuGraphExecDestroy(graph->executable));
}

int64_t elapsed_ns(CUevent from, CUevent to)
{
    float ms;
    CU(cuEventElapsedTime(&ms, from, to));
    return (int64_t)((double)ms * MILLISECOND);
}

void (*find_entry(const char *name, int version))(void)
{
    void *address;
    void (*entry)(void);
    CU(cuGetProcAddress(name, &address, version, CU_GET_PROC_ADDRESS_DEFAULT, NULL));
    memcpy(&entry, &address, sizeof entry);
    return entry;
}

const char *sibling(const char *name)
{
    static char path[2 * PATH_MAX];
    char self[PATH_MAX];
    if (!realpath("/proc/self/exe", self))
        abort();
    snprintf(path, sizeof path, "%s/%s", dirname(self), name);
    return path;
}

void ask_fresh_process(const char *option, int64_t *numbers, size_t capacity)
{
    char command[64];
    snprintf(command, sizeof command, "\"$GPULAP_BENCH\" %s", option);
    setenv("GPULAP_BENCH", sibling("gpulap-bench"), 1);
    FILE *answer = popen(command, "re"); // NOLINT(cert-env33-c)
    size_t count = 0;
    for (char line[32]; answer && count < capacity && fgets(line, sizeof line, answer);)
        numbers[count++] = strtoll(line, NULL, 10);
    if (!answer || pclose(answer) != 0 || count < capacity)
        abort();
}
