#include "report/histogram.h"

int64_t gpulap__bucket_bound_ns(unsigned bucket)
{
    static const int64_t first_decade[] = {1000, 2500, 5000};
    int64_t ns = first_decade[bucket % 3];
    for (unsigned decade = 0; decade < bucket / 3; decade++)
        ns *= 10;
    return ns;
}

gpulap_status gpulap__histogram_open_octave(struct histogram *histogram, unsigned index)
{
    struct octave *octave = histogram->octaves[index] = calloc(1, sizeof *octave);
    if (!octave)
        return fail(GPULAP_OUT_OF_MEMORY);
    for (unsigned bucket = 0; bucket < BUCKETS; bucket++)
        if (octave_of(gpulap__bucket_bound_ns(bucket)) == index)
            octave->bound_ns = gpulap__bucket_bound_ns(bucket);
    return GPULAP_OK;
}

gpulap_status gpulap__histogram_make_room(struct histogram *histogram,
                                          const struct histogram *other)
{
    for (unsigned i = 0; i < OCTAVES; i++)
        if (other->octaves[i] && !histogram->octaves[i])
            TRY(gpulap__histogram_open_octave(histogram, i));
    return GPULAP_OK;
}

void gpulap__histogram_merge(struct histogram *histogram, const struct histogram *other)
{
    for (unsigned i = 0; i < OCTAVES; i++) {
        if (!other->octaves[i])
            continue;
        histogram->octaves[i]->within_bound += other->octaves[i]->within_bound;
        for (unsigned bin = 0; bin < BINS; bin++)
            histogram->octaves[i]->bins[bin] += other->octaves[i]->bins[bin];
    }
}

void gpulap__histogram_free(struct histogram *histogram)
{
    for (unsigned i = 0; i < OCTAVES; i++)
        free(histogram->octaves[i]);
}

static int64_t middle_of(unsigned octave, unsigned bin)
{
    if (octave == 0)
        return bin;
    int64_t width = INT64_C(1) << (octave - 1);
    return (BINS + bin) * width + width / 2;
}

int64_t gpulap__histogram_at_rank(const struct histogram *histogram, uint64_t rank)
{
    uint64_t seen = 0;
    for (unsigned i = 0; i < OCTAVES; i++)
        for (unsigned bin = 0; histogram->octaves[i] && bin < BINS; bin++) {
            seen += histogram->octaves[i]->bins[bin];
            if (seen >= rank)
                return middle_of(i, bin);
        }
    return INT64_MAX;
}

uint64_t gpulap__histogram_bucket(const struct histogram *histogram, unsigned bucket)
{
    unsigned split = octave_of(gpulap__bucket_bound_ns(bucket));
    uint64_t count = histogram->octaves[split] ? histogram->octaves[split]->within_bound : 0;
    for (unsigned i = 0; i < split; i++)
        for (unsigned bin = 0; histogram->octaves[i] && bin < BINS; bin++)
            count += histogram->octaves[i]->bins[bin];
    return count;
}
