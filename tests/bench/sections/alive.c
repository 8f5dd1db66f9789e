/* Many arenas alive, each with a buffer and a kernel or module, then ended oldest first, twice. The cost of
 * each, relative to the bare driver calls, must not grow with their number. */
#include "backend.h"
#include "measure.h"
#include "table.h"

#include <math.h>
#include <stdlib.h>

enum {
    PASSES = 2,
    MOST_SAMPLES = 9,
    BASE_COUNT = 1000
};

typedef struct {
    const char *name;
    bool own_queue, svm, confined, blocking;
} variant;

static const variant variants[] = {
    {"one queue for all", false, false, false, false},
    {"a queue in each", true, false, false, false},
    {"a blocking stream in each", true, false, false, true},
    {"a queue and confined SVM in each", true, true, true, false},
    {"a queue and unconfined SVM in each", true, true, false, false},
};

typedef struct {
    gpuscope_arena *arena;
    void *queue, *block, *code, *svm;
} owner;

typedef struct {
    const variant *has;
    gpuscope_arena *root;
    void *queue;
    owner *owners;
    size_t count;
} crowd;

/* For one sample of one way. */
#define TIME_LIMIT (20 * SECOND)

static bool begin_arena(const crowd *all, owner *own)
{
    own->arena = arena_begin(all->root);
    void *queue = all->has->own_queue ? backend.queue(own->arena) : all->queue;
    backend.kinds[0]->plain(own->arena, queue, 256);
    backend.code(own->arena);
    if (all->has->confined)
        arena_set_flags(own->arena, GPUSCOPE_CONFINE_SVM);
    if (all->has->svm)
        find_kind(COARSE_SVM)->plain(own->arena, queue, 256);
    return true;
}

static void end_arena(const crowd *all, const owner *own)
{
    (void)all;
    arena_end(own->arena);
}

static bool begin_bare(const crowd *all, owner *own)
{
    own->queue = all->has->own_queue ? backend.create_queue() : all->queue;
    own->block = backend.kinds[0]->create(256);
    own->code = backend.create_code();
    own->svm = all->has->svm ? find_kind(COARSE_SVM)->create(256) : NULL;
    return own->queue && own->block && own->code && (own->svm || !all->has->svm);
}

/* Waits for the owner's queue alone, whatever the variant. */
static void end_bare(const crowd *all, const owner *own)
{
    if (!all->has->own_queue)
        backend.kinds[0]->settle(own->queue);
    else if (own->queue)
        backend.finish(own->queue);
    if (own->svm)
        find_kind(COARSE_SVM)->destroy(own->svm);
    if (own->code)
        backend.destroy_code(own->code);
    if (own->block)
        backend.kinds[0]->destroy(own->block);
    if (own->queue && all->has->own_queue)
        backend.destroy_queue(own->queue);
}

/* Returns the time for one owner, or NAN if the driver could not make them all within the limit. */
static double sample(const crowd *all, bool bare)
{
    const double start = now(), deadline = bare ? start + 1.5 * TIME_LIMIT : INFINITY;
    for (int pass = 0; pass < PASSES; pass++) {
        size_t made = 0;
        bool holds = true;
        while (holds && made < all->count) {
            holds = (bare ? begin_bare : begin_arena)(all, &all->owners[made++]);
            holds = holds && (made % 64 != 0 || now() < deadline);
        }
        for (size_t i = 0; i < made; i++)
            (bare ? end_bare : end_arena)(all, &all->owners[i]);
        if (!holds)
            return NAN;
    }
    return (now() - start) / (double)(PASSES * all->count);
}

typedef struct {
    double bare, ours;
} cost;

static cost time_crowd(const variant *has, size_t count)
{
    gpuscope_arena *root = begin_root();
    const crowd all = {has, root, backend.queue(root), need(calloc(count, sizeof(owner))), count};
    double bare[MOST_SAMPLES], ours[MOST_SAMPLES];
    size_t taken = 0;
    const double deadline = now() + TIME_LIMIT / 10;
    do {
        bare[taken] = sample(&all, true);
        ours[taken] = isnan(bare[taken]) ? NAN : sample(&all, false);
    } while (!isnan(bare[taken++]) && taken < scaled(MOST_SAMPLES) && now() < deadline);
    free(all.owners);
    arena_end(root);
    return isnan(bare[taken - 1]) ? (cost){NAN, NAN} : (cost){median(bare, taken), median(ours, taken)};
}

/* Whether ten times as many would take too long, if the cost of each is linear in their number. */
static bool next_is_too_slow(double before, double last, size_t count)
{
    /* A small rise comes from leaving the caches, and does not go on. */
    const double rise = fmax(last - before - 3 * MICROSECOND, 0);
    return (last + 10 * rise) * (double)(PASSES * count * 10) > TIME_LIMIT;
}

static void print(const variant *has, size_t count, cost each, const char *why_last)
{
    begin_row("alive");
    cell("Variant", "%s", has->name);
    cell("Alive", "%zu", count);
    if (!isnan(each.bare)) {
        number_cell("Bare calls", each.bare / MICROSECOND);
        number_cell("gpuscope", each.ours / MICROSECOND);
        cell("Ratio", "%.2f", each.ours / each.bare);
    }
    cell("Stopped because", "%s", why_last ? why_last : " ");
    end_row();
}

static const char our_fault[] = "gpuscope is too slow for more";

static const char *reason_to_stop(cost before, cost each, size_t count)
{
    if (isnan(each.bare))
        return "the driver failed or was too slow";
    if (next_is_too_slow(before.bare, each.bare, count))
        return "the driver is too slow for more";
    return next_is_too_slow(before.ours, each.ours, count) ? our_fault : NULL;
}

static void judge(const variant *has, double growth, size_t reached, const char *why_last)
{
    char measure[64];
    const char *goal = "ratio to bare calls within 20% from 1,000 to 100,000";
    snprintf(measure, sizeof measure, "Arenas alive, %s", has->name);
    if (reached == 0)
        target(measure, goal, why_last == our_fault ? MISSED : NOT_JUDGED, "%s",
               why_last ? why_last : "none");
    else
        target(measure, goal, growth <= 0.2 && why_last ? NOT_JUDGED : met_if(growth <= 0.2),
               "%+.0f%% up to %zu", growth * 100, reached);
}

static void time_variant(const variant *has)
{
    if (has->blocking && !backend.use_blocking_queues)
        return;
    if (backend.use_blocking_queues)
        backend.use_blocking_queues(has->blocking);
    const size_t most = options.quick ? 100 : 100000;
    cost before = time_crowd(has, 10);
    double base = NAN, growth = -INFINITY;
    size_t reached = 0;
    const char *why_last = NULL;
    for (size_t count = 100; count <= most && !why_last; count *= 10) {
        const cost each = time_crowd(has, count);
        why_last = count < most || isnan(each.bare) ? reason_to_stop(before, each, count) : NULL;
        if (count >= BASE_COUNT || why_last)
            print(has, count, each, why_last);
        if (count == BASE_COUNT)
            base = each.ours / each.bare;
        if (count > BASE_COUNT && !isnan(each.bare)) {
            growth = fmax(growth, each.ours / each.bare / base - 1);
            reached = count;
        }
        before = each;
    }
    if (!has->svm || has->confined)
        judge(has, growth, reached, why_last);
}

void bench_alive(void)
{
    for (size_t i = 0; i < COUNT(variants); i++) {
        if (!variants[i].svm || find_kind(COARSE_SVM))
            time_variant(&variants[i]);
    }
}
