/* Work whose sizes change: the scoped workloads, and the replay of trace files. Each way runs in a process of
 * its own, one after the other, so the driver's count of memory is that way's alone. */
#include "peers.h"
#include "play.h"
#include "process.h"
#include "stack.h"
#include "table.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

enum {
    SCRATCH,
    STACK,
    FIRST_PEER,
    WAYS = FIRST_PEER + COUNT(backend.peers)
};

typedef enum {
    NOT_RUN,
    PLAYED,
    FAILED,
    TOO_SLOW,
    TOO_LARGE
} progress;

typedef struct {
    progress state;
    outcome figures;
} result;

/* One workload or trace. Children fill in all but the name. */
typedef struct {
    char name[96];
    size_t peak;
    result by[WAYS];
} entry;

/* It lives in shared memory. */
typedef struct {
    const memory_kind *kind;
    bool replays;
    bool is_tiny;            /* shrunk so far that a pool's smallest slab counts */
    size_t way, next, count; /* the way's process goes on from the entry `next` */
    entry entries[];
} contest;

static const peer_source *source_of(size_t way)
{
    static const peer_source scratch = {.name = "gpuscope", .types = ~0U, .caches = true};
    if (way < FIRST_PEER)
        return way == SCRATCH ? &scratch : &bare_stack;
    return &backend.peers[way - FIRST_PEER];
}

/* Running */

static size_t shrink_for(const contest *all)
{
    if (options.shrink)
        return options.shrink;
    if (all->replays)
        return 1;
    if (options.quick)
        return 1024;
    if (!backend.is_gpu)
        return 64;
    /* NVIDIA takes about 0.4 s to allocate a GiB of SVM. */
    size_t shrink = all->kind->type == COARSE_SVM ? 4 : 1;
    /* OpenCL promises no larger block than a quarter of the device, and the spike is one of 8 GiB. */
    while (8 * GIB / shrink > backend.memory / 4)
        shrink *= 2;
    return shrink;
}

static result play(const contest *all, const script *work, const peer *other)
{
    if (work->peak > backend.memory)
        return (result){TOO_LARGE, {.left_cold = true}};
    outcome figures;
    if (all->way == SCRATCH)
        figures = play_on_scratch(work, all->kind);
    else if (all->way == STACK)
        figures = play_on_stack(work, all->kind);
    else
        figures = play_on_peer(work, all->kind, other);
    return (result){figures.steps == work->steps ? PLAYED : TOO_SLOW, figures};
}

/* In a child. It goes on for as long as the pool can be made cold again. */
static void play_entries(void *data)
{
    contest *all = data;
    const peer *other = all->way >= FIRST_PEER ? load_peer(source_of(all->way)) : NULL;
    if (!find_kind(all->kind->type) || (all->way >= FIRST_PEER && !other))
        all->next = all->count;
    for (bool is_cold = true; is_cold && all->next < all->count; all->next++) {
        entry *own = &all->entries[all->next];
        const size_t shrink = shrink_for(all);
        const script work =
            all->replays ? read_trace(options.traces[all->next], shrink) : scoped_script(all->next, shrink);
        own->peak = work.peak;
        all->is_tiny = shrink > 16;
        own->by[all->way] = play(all, &work, other);
        is_cold = own->by[all->way].figures.left_cold;
        free(work.events);
    }
}

static bool takes_part(const contest *all)
{
    const peer_source *source = source_of(all->way);
    if (!serves(source, all->kind->type) || (all->way == STACK && all->replays))
        return false;
    if (!source->caches)
        absent(source->name, "it has no pool, so it runs only in `frames`");
    return source->caches && (all->way < FIRST_PEER || is_built(source));
}

/* False if scratch failed. A peer's failure only leaves it out. */
static bool run_way(contest *all)
{
    bool passed = true;
    for (all->next = 0; all->next < all->count;) {
        if (run_apart(play_entries, all))
            continue;
        passed = all->way != SCRATCH;
        if (all->next < all->count)
            all->entries[all->next++].by[all->way].state = FAILED;
    }
    return passed;
}

/* Printing */

static double time_from_cold(const outcome *figures)
{
    return figures->all.time;
}

static double time_repeating(const outcome *figures)
{
    return figures->repeating.time;
}

static double held_repeating(const outcome *figures)
{
    return (double)figures->repeating.held;
}

/* The least among the peers, or infinity. */
static double best_peer(const entry *own, double (*figure)(const outcome *))
{
    double best = INFINITY;
    for (size_t way = FIRST_PEER; way < WAYS; way++) {
        if (own->by[way].state == PLAYED)
            best = fmin(best, figure(&own->by[way].figures));
    }
    return best;
}

static void begin_entry(const char *table, const contest *all, const entry *own)
{
    begin_row(table);
    cell("Kind", "%s", all->kind->name);
    cell("Work", "%s", own->name);
    number_cell("Peak, MiB", (double)own->peak / MIB);
}

static void print_figures(const entry *own, const outcome *figures)
{
    number_cell("From cold, ms", figures->all.time / MILLISECOND);
    number_cell("Repeating, ms", figures->repeating.time / MILLISECOND);
    if (figures->counts_allocations)
        cell("Allocations", "%zu", figures->allocations);
    number_cell("Held", (double)figures->all.held / (double)own->peak);
    number_cell("Held, repeating", held_repeating(figures) / (double)own->peak);
}

static void print_left_out(const contest *all, const entry *own, size_t way)
{
    char what[192], why[64];
    snprintf(what, sizeof what, "%s on %s, %s", source_of(way)->name, own->name, all->kind->name);
    if (own->by[way].state == TOO_SLOW)
        snprintf(why, sizeof why, "stopped after %zu steps, which took %.0f s", own->by[way].figures.steps,
                 own->by[way].figures.all.time / SECOND);
    else
        snprintf(why, sizeof why, own->by[way].state == FAILED ? "it failed" : "the device is too small");
    absent(what, why);
}

static void print_ways(const contest *all, const entry *own)
{
    for (size_t way = 0; way < WAYS; way++) {
        const result *its = &own->by[way];
        if (its->state == PLAYED) {
            begin_entry("ways", all, own);
            cell("Way", "%s", source_of(way)->name);
            print_figures(own, &its->figures);
            number_cell("At the end, MiB", (double)its->figures.held_at_end / MIB);
            end_row();
        } else if (its->state != NOT_RUN) {
            print_left_out(all, own, way);
        }
    }
}

static void print_summary(const contest *all, const entry *own)
{
    const outcome *ours = &own->by[SCRATCH].figures;
    begin_entry(all->replays ? "replay" : "workloads", all, own);
    print_figures(own, ours);
    if (isfinite(best_peer(own, time_from_cold))) {
        number_cell("Lead from cold", best_peer(own, time_from_cold) / ours->all.time);
        number_cell("Lead, repeating", best_peer(own, time_repeating) / ours->repeating.time);
        number_cell("Best peer holds", best_peer(own, held_repeating) / (double)own->peak);
    }
    end_row();
}

/* Judging: each target is judged by its worst entry. */

typedef struct {
    double badness; /* -INFINITY: nothing to judge by */
    const entry *where;
} worst_case;

static worst_case find_worst(const contest *all, double (*badness)(const entry *, const outcome *ours))
{
    worst_case worst = {-INFINITY, NULL};
    for (const entry *own = all->entries; own < all->entries + all->count; own++) {
        const result *ours = &own->by[SCRATCH];
        if (ours->state == PLAYED && badness(own, &ours->figures) > worst.badness)
            worst = (worst_case){badness(own, &ours->figures), own};
    }
    return worst;
}

static double held_over_peak(const entry *own, const outcome *ours)
{
    return held_repeating(ours) / (double)own->peak;
}

static double allocations(const entry *own, const outcome *ours)
{
    (void)own;
    return (double)ours->allocations;
}

static double lack_of_lead(const entry *own, const outcome *ours)
{
    return -best_peer(own, time_repeating) / ours->repeating.time;
}

static double time_over_allowance(const entry *own, const outcome *ours)
{
    return ours->all.time - (1.1 * best_peer(own, time_from_cold) + 10 * MILLISECOND);
}

static void judge_memory(const contest *all, const char *measure)
{
    const double carved = all->replays ? 1.22 : 1.05, most = all->kind->type == BUFFER ? 1.5 : carved;
    char goal[64];
    snprintf(goal, sizeof goal, "holds at most %.2f times the peak once it repeats", most);
    worst_case worst = find_worst(all, held_over_peak);
    if (worst.where)
        target(measure, goal, all->is_tiny ? NOT_JUDGED : met_if(worst.badness <= most), "%.2f times, on %s",
               worst.badness, worst.where->name);
    worst = find_worst(all, allocations);
    if (worst.where && all->replays && all->kind->type != BUFFER)
        target(measure, "no driver allocation once it repeats", met_if(worst.badness == 0), "%.0f, on %s",
               worst.badness, worst.where->name);
}

static void judge_speed(const contest *all, const char *measure)
{
    const worst_case worst = find_worst(all, all->replays ? lack_of_lead : time_over_allowance);
    if (worst.where && all->replays)
        target(measure, "4 times as fast as the best peer once it repeats", met_if(-worst.badness >= 4),
               "%.2f times, on %s", -worst.badness, worst.where->name);
    else if (worst.where)
        target(measure, "from cold, at most 10% plus 10 ms slower than the best peer",
               met_if(worst.badness <= 0), "%.1f ms against %.1f, on %s",
               worst.where->by[SCRATCH].figures.all.time / MILLISECOND,
               best_peer(worst.where, time_from_cold) / MILLISECOND, worst.where->name);
}

static void report(const contest *all)
{
    char measure[64];
    snprintf(measure, sizeof measure, "%s, %s", all->replays ? "Traces" : "Scoped workloads",
             all->kind->name);
    for (const entry *own = all->entries; own < all->entries + all->count; own++) {
        const progress state = own->by[SCRATCH].state;
        print_ways(all, own);
        if (state == PLAYED)
            print_summary(all, own);
        else if (state == FAILED || state == TOO_SLOW)
            target(measure, "runs to the end", MISSED, "not on %s", own->name);
    }
    judge_memory(all, measure);
    if (all->kind->type == DEVICE_MEMORY)
        judge_speed(all, measure);
}

/* The sections */

/* The file's name, or its path if another has the same, without ".csv" and what would break a table. */
static void name_trace(size_t trace, char *name, size_t capacity)
{
    const char *path = options.traces[trace], *shown = basename(path);
    for (size_t i = 0; i < options.trace_count; i++) {
        if (i != trace && strcmp(basename(options.traces[i]), basename(path)) == 0)
            shown = path + larger(strlen(path), capacity - 1) - (capacity - 1);
    }
    snprintf(name, capacity, "%s", shown);
    char *extension = strrchr(name, '.');
    if (extension && extension > name && strcasecmp(extension, ".csv") == 0)
        *extension = '\0';
    for (char *bad; (bad = strpbrk(name, "\t\r\n|"));)
        *bad = ' ';
}

static bool hold_contest(const memory_kind *kind, bool replays)
{
    const size_t count = replays ? options.trace_count : SCOPED_WORKLOADS;
    contest *all = shared_memory(sizeof *all + count * sizeof *all->entries);
    *all = (contest){.kind = kind, .replays = replays, .count = count};
    for (size_t i = 0; i < count; i++) {
        entry *own = &all->entries[i];
        if (replays)
            name_trace(i, own->name, sizeof own->name);
        else
            snprintf(own->name, sizeof own->name, "%s", scoped_name(i));
    }
    bool passed = true;
    for (; all->way < WAYS; all->way++) {
        if (takes_part(all) && !run_way(all))
            passed = false;
    }
    report(all);
    return passed;
}

static void hold_contests(bool replays)
{
    bool passed = true;
    for (size_t i = 0; i < COUNT(backend.workload_kinds) && backend.workload_kinds[i]; i++) {
        if (!hold_contest(backend.workload_kinds[i], replays))
            passed = false;
    }
    if (!passed)
        die("scratch failed on a workload");
}

void bench_workloads(void)
{
    hold_contests(false);
}

/* Reads every file before any is played. The core, which has no device, only describes them. */
void bench_replay(void)
{
    for (size_t i = 0; i < options.trace_count; i++) {
        const script trace = read_trace(options.traces[i], 1);
        free(trace.events);
        if (backend.enter)
            continue;
        entry own;
        name_trace(i, own.name, sizeof own.name);
        begin_row("traces");
        cell("Work", "%s", own.name);
        cell("Blocks", "%zu", trace.slots);
        cell("Peak, bytes", "%zu", trace.peak);
        end_row();
    }
    if (options.trace_count > 0)
        hold_contests(true);
    else if (!backend.enter)
        absent("the replay of traces", "no file was named");
}
