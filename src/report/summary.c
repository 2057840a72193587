#include "report/summary.h"

#include "core/sized.h"

#include <math.h>

gpulap_status gpulap_summary_create(gpulap_summary **summary)
{
    if (!summary)
        return fail_null();
    *summary = calloc(1, sizeof **summary);
    return *summary ? GPULAP_OK : fail(GPULAP_OUT_OF_MEMORY);
}

static void truncate_rows(gpulap_summary *summary, uint32_t count)
{
    while (summary->count > count)
        gpulap__histogram_free(&summary->tallies[--summary->count].histogram);
    gpulap__names_truncate(&summary->names, count);
}

void gpulap_summary_reset(gpulap_summary *summary)
{
    if (summary)
        truncate_rows(summary, 0);
}

void gpulap_summary_destroy(gpulap_summary *summary)
{
    if (!summary)
        return;
    truncate_rows(summary, 0);
    free(summary->tallies);
    free(summary);
}

static gpulap_status tally_for(gpulap_summary *summary, const struct name *name,
                               struct tally **tally)
{
    if (name->index == summary->count) {
        if (GROW(summary->tallies, summary->count) != GPULAP_OK) {
            truncate_rows(summary, summary->count);
            return GPULAP_OUT_OF_MEMORY;
        }
        summary->tallies[summary->count++] = (struct tally){.min_ns = INT64_MAX};
    }
    *tally = &summary->tallies[name->index];
    return GPULAP_OK;
}

static gpulap_status check_total(const struct tally *tally, int64_t more_ns)
{
    return more_ns > INT64_MAX - tally->total_ns
               ? fail_saying(GPULAP_LIMIT, "A label's total would pass 292 years.")
               : GPULAP_OK;
}

static gpulap_status add(gpulap_summary *summary, const gpulap_result *result)
{
    int64_t ns = result->duration_ns;
    if (result->status == GPULAP_OK && ns < 0)
        return fail_argument("A successful result has a negative duration.");
    const struct name *name;
    struct tally *tally;
    TRY(names_find(&summary->names, result->name, result->label, &name));
    TRY(tally_for(summary, name, &tally));
    if (result->status != GPULAP_OK) {
        tally->failures++;
        return GPULAP_OK;
    }
    TRY(check_total(tally, ns));
    TRY(histogram_add(&tally->histogram, ns));
    tally->count++;
    tally->flagged += result->flags != 0;
    tally->host_bound += (result->flags & GPULAP_RESULT_HOST_BOUND) != 0;
    tally->total_ns += ns;
    tally->min_ns = min_ns(tally->min_ns, ns);
    tally->max_ns = max_ns(tally->max_ns, ns);
    double surprise = (double)ns - tally->mean_ns;
    tally->mean_ns += surprise / (double)tally->count;
    tally->squared_deviations += surprise * ((double)ns - tally->mean_ns);
    return GPULAP_OK;
}

gpulap_status gpulap_summary_add(gpulap_summary *summary, const gpulap_result *results,
                                 size_t count)
{
    if (!summary || (!results && count > 0))
        return fail_null();
    gpulap_status status = GPULAP_OK;
    for (size_t i = 0; i < count; i++) {
        gpulap_status added = add(summary, &results[i]);
        if (added != GPULAP_OK)
            status = added;
    }
    return status;
}

static void merge_tally(struct tally *tally, const struct tally *other)
{
    tally->failures += other->failures;
    if (other->count == 0)
        return;
    double share = (double)other->count / (double)(tally->count + other->count);
    double gap = other->mean_ns - tally->mean_ns;
    tally->squared_deviations +=
        other->squared_deviations + gap * gap * (double)tally->count * share;
    tally->mean_ns += gap * share;
    tally->count += other->count;
    tally->flagged += other->flagged;
    tally->host_bound += other->host_bound;
    tally->total_ns += other->total_ns;
    tally->min_ns = min_ns(tally->min_ns, other->min_ns);
    tally->max_ns = max_ns(tally->max_ns, other->max_ns);
    gpulap__histogram_merge(&tally->histogram, &other->histogram);
}

/* A rehearsal does all that can fail, and counts nothing. */
static gpulap_status merge(gpulap_summary *summary, const gpulap_summary *other, bool is_rehearsal)
{
    for (uint32_t i = 0; i < other->count; i++) {
        const struct tally *theirs = &other->tallies[i];
        struct name *name;
        struct tally *tally;
        TRY(gpulap__names_adopt(&summary->names, other->names.items[i]->text, &name));
        TRY(tally_for(summary, name, &tally));
        TRY(check_total(tally, theirs->total_ns));
        TRY(gpulap__histogram_make_room(&tally->histogram, &theirs->histogram));
        if (!is_rehearsal)
            merge_tally(tally, theirs);
    }
    return GPULAP_OK;
}

gpulap_status gpulap_summary_merge(gpulap_summary *summary, const gpulap_summary *other)
{
    if (!summary || !other)
        return fail_null();
    if (summary == other)
        return fail_argument("A summary cannot be merged into itself.");
    uint32_t rows_before = summary->count;
    gpulap_status status = merge(summary, other, true);
    if (status == GPULAP_OK)
        return merge(summary, other, false);
    truncate_rows(summary, rows_before);
    return status;
}

size_t gpulap_summary_rows(const gpulap_summary *summary)
{
    return summary ? summary->count : 0;
}

gpulap_summary_row gpulap__summary_row(const gpulap_summary *summary, size_t index)
{
    const struct tally *tally = &summary->tallies[index];
    bool is_empty = tally->count == 0;
    double variance = tally->count > 1 ? tally->squared_deviations / (double)(tally->count - 1) : 0;
    return (gpulap_summary_row){
        .name = summary->names.items[index]->text,
        .count = tally->count,
        .failures = tally->failures,
        .flagged = tally->flagged,
        .host_bound = tally->host_bound,
        .total_ns = tally->total_ns,
        .min_ns = is_empty ? GPULAP_NO_TIME : tally->min_ns,
        .max_ns = is_empty ? GPULAP_NO_TIME : tally->max_ns,
        .mean_ns = is_empty ? GPULAP_NO_TIME : tally->total_ns / (int64_t)tally->count,
        .deviation_ns = is_empty ? GPULAP_NO_TIME : llround(sqrt(variance)),
    };
}

int64_t gpulap__tally_quantile(const struct tally *tally, double fraction)
{
    if (tally->count == 0)
        return GPULAP_NO_TIME;
    /* Or else 0.07 of 100, which is a hair above 7 in binary, would round up to 8. */
    uint64_t rank = (uint64_t)ceil(fraction * (double)tally->count * (1 - 1e-15));
    if (rank <= 1 || rank >= tally->count)
        return rank <= 1 ? tally->min_ns : tally->max_ns;
    return clamp_ns(gpulap__histogram_at_rank(&tally->histogram, rank), tally->min_ns,
                    tally->max_ns);
}

static gpulap_status check_row(const gpulap_summary *summary, size_t index, const void *output)
{
    if (!summary || !output)
        return fail_null();
    return index < summary->count ? GPULAP_OK : fail_argument("The summary has no such row.");
}

gpulap_status gpulap_summary_get(const gpulap_summary *summary, size_t index,
                                 gpulap_summary_row *row)
{
    TRY(check_row(summary, index, row));
    gpulap_summary_row filled = gpulap__summary_row(summary, index);
    return sized_export(row, &filled, sizeof filled, offsetof(gpulap_summary_row, host_bound));
}

gpulap_status gpulap_summary_quantile(const gpulap_summary *summary, size_t index, double fraction,
                                      int64_t *ns)
{
    TRY(check_row(summary, index, ns));
    if (!(fraction >= 0 && fraction <= 1))
        return fail_argument("A quantile's fraction is not between 0 and 1.");
    if (summary->tallies[index].count == 0)
        return GPULAP_NOT_READY;
    *ns = gpulap__tally_quantile(&summary->tallies[index], fraction);
    return GPULAP_OK;
}

gpulap_status gpulap_summary_format(const gpulap_summary *summary, gpulap_format format,
                                    char **text)
{
    if (text)
        *text = NULL;
    if (!summary || !text)
        return fail_null();
    char *written = NULL;
    size_t length;
    FILE *out = open_memstream(&written, &length);
    if (!out)
        return fail(GPULAP_OUT_OF_MEMORY);

    gpulap_status status = GPULAP_OK;
    if (format == GPULAP_FORMAT_TABLE)
        gpulap__write_table(summary, out);
    else if (format == GPULAP_FORMAT_PROMETHEUS)
        gpulap__write_prometheus(summary, out);
    else if (format == GPULAP_FORMAT_JSON)
        status = gpulap__write_json(summary, out);
    else
        status = fail_argument("format is not a gpulap_format.");

    bool is_short = ferror(out);
    if ((fclose(out) != 0 || is_short || !written) && status == GPULAP_OK)
        status = fail(GPULAP_OUT_OF_MEMORY);
    if (status == GPULAP_OK)
        *text = written;
    else
        free(written);
    return status;
}
