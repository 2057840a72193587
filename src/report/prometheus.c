/* A summary in the Prometheus text exposition format. */
#include "report/summary.h"

#include <inttypes.h>

/* Exact, without trailing zeros, and with a point whatever the locale. */
static void write_seconds(int64_t ns, FILE *out)
{
    int64_t fraction = ns % SECOND;
    int digits = 9;
    for (; fraction != 0 && fraction % 10 == 0; digits--)
        fraction /= 10;
    fprintf(out, "%" PRId64, ns / SECOND);
    if (fraction != 0)
        fprintf(out, ".%0*" PRId64, digits, fraction);
}

/* Leaves the braces open. The format has escapes for just these three characters. */
static void begin_series(const char *metric, const struct name *name, FILE *out)
{
    fprintf(out, "%s{label=\"", metric);
    for (const char *at = name->text; *at;) {
        size_t plain = strcspn(at, "\\\"\n");
        fwrite(at, 1, plain, out);
        at += plain;
        if (*at) {
            fprintf(out, "\\%c", *at == '\n' ? 'n' : *at);
            at++;
        }
    }
    fputc('"', out);
}

static void write_count(const char *metric, const struct name *name, uint64_t count, FILE *out)
{
    begin_series(metric, name, out);
    fprintf(out, "} %" PRIu64 "\n", count);
}

static void write_histogram(const struct name *name, const struct tally *tally, FILE *out)
{
    for (unsigned bucket = 0; bucket <= BUCKETS; bucket++) {
        bool is_last = bucket == BUCKETS;
        begin_series("gpulap_span_duration_seconds_bucket", name, out);
        fputs(",le=\"", out);
        if (is_last)
            fputs("+Inf", out);
        else
            write_seconds(gpulap__bucket_bound_ns(bucket), out);
        fprintf(out, "\"} %" PRIu64 "\n",
                is_last ? tally->count : gpulap__histogram_bucket(&tally->histogram, bucket));
    }
    begin_series("gpulap_span_duration_seconds_sum", name, out);
    fputs("} ", out);
    write_seconds(tally->total_ns, out);
    fputc('\n', out);
    write_count("gpulap_span_duration_seconds_count", name, tally->count, out);
}

void gpulap__write_prometheus(const gpulap_summary *summary, FILE *out)
{
    struct name *const *names = summary->names.items;
    fputs("# HELP gpulap_span_duration_seconds Time that spans took on their GPU streams.\n"
          "# TYPE gpulap_span_duration_seconds histogram\n",
          out);
    for (uint32_t i = 0; i < summary->count; i++)
        write_histogram(names[i], &summary->tallies[i], out);
    fputs("# HELP gpulap_span_failures_total Spans that gave an error instead of a duration.\n"
          "# TYPE gpulap_span_failures_total counter\n",
          out);
    for (uint32_t i = 0; i < summary->count; i++)
        write_count("gpulap_span_failures_total", names[i], summary->tallies[i].failures, out);
    fputs("# HELP gpulap_span_host_bound_total Durations in which the GPU waited for the host.\n"
          "# TYPE gpulap_span_host_bound_total counter\n",
          out);
    for (uint32_t i = 0; i < summary->count; i++)
        write_count("gpulap_span_host_bound_total", names[i], summary->tallies[i].host_bound, out);
}
