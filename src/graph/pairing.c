#include "graph/pairing.h"

/* The driver does not say when one executable of a live graph is destroyed. So beyond this many,
 * all are forgotten and then learnt again. */
enum {
    MOST_SITES = 256
};

/* A mark that follows another this closely was waiting for it, and not for another branch. */
#define HANDOVER (3 * MICROSECOND)

static struct site *find_or_add_site(struct plan *plan, struct planned_mark *mark, uint32_t grid_id)
{
    for (uint32_t i = 0; i < mark->site_count; i++)
        if (mark->sites[i].grid_id == grid_id)
            return &mark->sites[i];
    if (mark->site_count == MOST_SITES) {
        for (uint32_t i = 0; i < plan->mark_count; i++)
            plan->marks[i].site_count = 0;
        plan->has_forgotten_sites = true;
    }
    if (GROW(mark->sites, mark->site_count) != GPULAP_OK) {
        plan->has_forgotten_sites = true;
        return NULL;
    }
    mark->sites[mark->site_count] = (struct site){.grid_id = grid_id};
    return &mark->sites[mark->site_count++];
}

/* The site whose id is the nearest at or below `grid_id`, or NULL. Ids wrap. */
static struct site *site_below(const struct planned_mark *mark, uint32_t grid_id)
{
    struct site *nearest = NULL;
    uint32_t least_gap = INT32_MAX;
    for (uint32_t i = 0; i < mark->site_count; i++)
        if (grid_id - mark->sites[i].grid_id < least_gap) {
            nearest = &mark->sites[i];
            least_gap = grid_id - nearest->grid_id;
        }
    return nearest;
}

struct arrival {
    struct plan *plan;
    const struct planned_mark *mark;
    struct site *site; /* Still as its previous stamp left it. */
    const struct stamp *stamp;
    struct ring_facts ring;
};

/* After a loss, this executable's site of the earlier mark may be missing, and the nearest one be
 * another's. It is surely ours if it is as far away as ever, or if no other replay is under way. */
static bool is_own_site(const struct arrival *arrival, const struct link *link,
                        const struct site *earlier)
{
    const struct plan *plan = arrival->plan;
    const struct stamp *stamp = arrival->stamp;
    uint32_t gap = stamp->grid_id - earlier->grid_id;
    bool has_lost_none = !plan->has_forgotten_sites && arrival->ring.last_lost <= plan->made_at;
    if (has_lost_none || gap == link->usual_id_gap)
        return true;
    const struct site *neighbour = site_below(arrival->mark, stamp->grid_id - 1);
    return (!neighbour || stamp->grid_id - neighbour->grid_id > gap) &&
           stamp->run + 1 == (uint32_t)plan->marks[link->mark].runs;
}

static struct site *earlier_site(const struct arrival *arrival, const struct link *link)
{
    return site_below(&arrival->plan->marks[link->mark], arrival->stamp->grid_id);
}

static bool can_pair(const struct arrival *arrival)
{
    for (uint32_t i = 0; i < arrival->mark->link_count; i++) {
        struct link *link = &links_of(arrival->plan, arrival->mark)[i];
        const struct site *earlier = earlier_site(arrival, link);
        if (!earlier || !earlier->is_paired || earlier->position <= arrival->site->position ||
            earlier->position <= arrival->ring.last_lost || !is_own_site(arrival, link, earlier))
            return false;
        link->usual_id_gap = arrival->stamp->grid_id - earlier->grid_id;
    }
    return true;
}

/* What marks have cost a stamp along one link. */
struct path {
    const struct link *link;
    const struct site *from;
    int64_t delay_ns, doubt_ns;
};

/* Marks in a child graph or a body are another plan's, with grid ids between the link's two. */
static void claim_inner_graphs(const struct arrival *arrival, struct path *path)
{
    const struct site *from = path->from;
    bool is_in_line = !arrival->plan->is_branched && !path->link->has_branches;
    for (struct plan *inner = TAILQ_NEXT(arrival->plan, by_use);
         inner && inner->last_read > from->position; inner = TAILQ_NEXT(inner, by_use)) {
        const struct planned_mark *last = &inner->marks[inner->mark_count - 1];
        for (struct site *site = last->sites; site && site < last->sites + last->site_count;
             site++) {
            if (site->grid_id - from->grid_id >= arrival->stamp->grid_id - from->grid_id)
                continue;
            bool is_exact =
                is_in_line && !inner->is_branched && site->unclaimed_since > from->position;
            *(is_exact ? &path->delay_ns : &path->doubt_ns) += site->unclaimed_ns;
            site->unclaimed_ns = 0;
        }
    }
}

static struct path path_along(const struct arrival *arrival, const struct link *link)
{
    const struct site *from = earlier_site(arrival, link);
    return (struct path){link, from, from->delay_ns + from->cost_ns, from->doubt_ns};
}

/* The path that the stamp most likely waited for. One without work has a known end. */
static struct path critical_path(const struct arrival *arrival)
{
    const struct link *links = links_of(arrival->plan, arrival->mark);
    struct path latest[2] = {{0}}; /* Without work, and with. */
    for (uint32_t i = 0; i < arrival->mark->link_count; i++) {
        struct path path = path_along(arrival, &links[i]);
        struct path *best = &latest[links[i].has_work];
        if (!best->from || path.from->entered_ns > best->from->entered_ns)
            *best = path;
    }
    bool has_just_left =
        latest[0].from && arrival->stamp->entered_ns - latest[0].from->entered_ns < HANDOVER;
    return latest[latest[1].from && !has_just_left];
}

static void inherit(const struct arrival *arrival)
{
    struct site *site = arrival->site;
    const struct link *links = links_of(arrival->plan, arrival->mark);
    struct path critical = critical_path(arrival);
    int64_t entered_ns = arrival->stamp->entered_ns;
    int64_t inner_doubt_ns = 0, branch_doubt_ns = 0, most_delay_ns = INT64_MAX;
    bool is_cut = false;
    site->host_ns = 0;
    for (uint32_t i = 0; i < arrival->mark->link_count; i++) {
        struct path path = path_along(arrival, &links[i]);
        if (links[i].has_graph)
            claim_inner_graphs(arrival, &path);
        if (&links[i] == critical.link)
            critical.delay_ns = path.delay_ns;
        else if (links[i].has_work) /* It may have ended last in the unmarked graph. */
            branch_doubt_ns = max_ns(branch_doubt_ns, llabs(path.delay_ns - critical.delay_ns));
        inner_doubt_ns += path.doubt_ns - path.from->doubt_ns;
        /* No mark can come before an earlier one, in the unmarked graph either. */
        most_delay_ns =
            min_ns(most_delay_ns, entered_ns - path.from->entered_ns + path.from->delay_ns);
        is_cut |= links[i].cuts_overlap;
        site->host_ns = max_ns(site->host_ns, path.from->host_ns);
    }
    site->delay_ns = min_ns(critical.delay_ns, most_delay_ns);
    site->doubt_ns = critical.doubt_ns + inner_doubt_ns + branch_doubt_ns;
    site->cuts = critical.from->cuts + is_cut;
    site->replay = earlier_site(arrival, links)->replay;
}

struct site *gpulap__pair(struct plan *plan, uint32_t mark_index, const struct stamp *stamp,
                          struct ring_facts ring)
{
    struct planned_mark *mark = &plan->marks[mark_index];
    /* A stamp holds only the low half of the count, and two executables can swap theirs. */
    int32_t newer = (int32_t)(stamp->run + 1 - (uint32_t)mark->runs);
    uint64_t run_number = mark->runs + (uint64_t)(int64_t)newer;
    if (newer > 0)
        mark->runs = run_number;
    struct site *site = find_or_add_site(plan, mark, stamp->grid_id);
    if (!site)
        return NULL;

    const struct arrival arrival = {plan, mark, site, stamp, ring};
    site->is_paired = can_pair(&arrival);
    if (site->is_paired && mark->link_count > 0)
        inherit(&arrival);
    else
        site->replay.number = run_number;
    site->position = stamp->position;
    site->entered_ns = stamp->entered_ns;
    site->cost_ns = stamp->inside_ns + ring.cost_ns;
    if (mark_index == plan->mark_count - 1 && site->is_paired) {
        if (site->unclaimed_ns == 0)
            site->unclaimed_since = stamp->position;
        site->unclaimed_ns += site->delay_ns + site->cost_ns;
    }
    return site;
}

struct span_time gpulap__span_time(const struct plan *plan, const struct planned_span *span,
                                   const struct site *stop)
{
    const struct site *start = site_below(&plan->marks[span->start], stop->grid_id);
    ASSERT(stop->is_paired && start && start->is_paired && start->position <= stop->position);
    int64_t ns = stop->entered_ns - stop->delay_ns - (start->entered_ns - start->delay_ns);
    bool is_doubtful = llabs(stop->doubt_ns - start->doubt_ns) > max_ns(ns / 100, MICROSECOND);
    return (struct span_time){start, ns,
                              (is_doubtful ? GPULAP_RESULT_BRANCHED : 0U) |
                                  (stop->cuts != start->cuts ? GPULAP_RESULT_SERIALIZED : 0U)};
}
