/* Blocks that are addressed by pointer share slabs, and each still acts as if it were an allocation. */
#include "device.h"

#include <stdlib.h>

static void start_anew(void)
{
    end_app(GPUSCOPE_OK);
    begin_app();
    spy_stop_log();
}

/* Leaves one idle slab of about that size. */
static void warm_up(const memory_type *type, size_t size)
{
    gpuscope_arena *scope = arena_begin(app);
    type->make(scope, queue, size);
    arena_end(scope);
    finish(queue);
}

typedef struct {
    char *start;
    size_t size;
} block;

static int by_start(const void *a, const void *b)
{
    return (((const block *)a)->start > ((const block *)b)->start) -
           (((const block *)a)->start < ((const block *)b)->start);
}

static void check_apart(const block *blocks, size_t count)
{
    block *sorted = memcpy(calloc(count + 1, sizeof *sorted), blocks, count * sizeof *sorted);
    size_t asked = 0;
    qsort(sorted, count, sizeof *sorted, by_start);
    for (size_t i = 0; i < count; i++) {
        CHECK(sorted[i].start && (i == 0 || sorted[i - 1].start + sorted[i - 1].size <= sorted[i].start));
        asked += sorted[i].size;
    }
    CHECK_EQUAL(counters().pool_in_use, asked);
    free(sorted);
}

TEST(blocks_of_any_size_come_from_one_slab_and_keep_the_runtimes_alignment)
{
    FOR_EACH_TYPE (CARVED) {
        start_anew();
        warm_up(type, 8 * MiB);
        const uint64_t misses = counters().pool_misses;
        ARENA_SCOPE(scope, app);
        block blocks[200];
        for (size_t i = 0; i < 200; i++) {
            blocks[i] = (block){type->make(scope, queue, 1 + i * 97), 1 + i * 97};
            CHECK((blocks[i].start - blocks[0].start) % 512 == 0);
        }
        check_apart(blocks, 200);
        CHECK_EQUAL(counters().pool_misses, misses);
    }
}

TEST(blocks_never_overlap_whatever_the_order_of_ends_releases_and_moves)
{
    enum {
        SCOPES = 5,
        MOST = 300
    };
    FOR_EACH_TYPE (CARVED | DEVICE_ONLY) {
        uint64_t seed = 11;
        gpuscope_arena *scopes[SCOPES];
        block blocks[MOST];
        uint32_t owners[MOST], count = 0;
        start_anew();
        for (int i = 0; i < SCOPES; i++)
            scopes[i] = arena_begin(app);
        for (int round = 0; round < 4000 && !has_failed_check(); round++) {
            const uint32_t choice = random_below(&seed, 20), scope = random_below(&seed, SCOPES);
            const uint32_t some = count ? random_below(&seed, count) : 0;
            if (choice < 8) {
                for (uint32_t left = 1 + random_below(&seed, 6); left > 0 && count < MOST; left--, count++) {
                    const size_t size = 1 + random_below(&seed, 64U << random_below(&seed, 12));
                    blocks[count] = (block){type->make(scopes[scope], queue, size), size};
                    owners[count] = scope;
                }
            } else if (choice < 13 && count > 0) {
                CHECK_EQUAL(arena_release(scopes[owners[some]], blocks[some].start), GPUSCOPE_OK);
                blocks[some] = blocks[--count];
                owners[some] = owners[count];
            } else if (choice == 13 && count > 0) {
                CHECK_EQUAL(arena_move(scopes[owners[some]], scopes[scope], blocks[some].start), GPUSCOPE_OK);
                owners[some] = scope;
            } else if (choice == 14) {
                CHECK_EQUAL(arena_move_all(scopes[scope], scopes[0]), GPUSCOPE_OK);
                for (uint32_t i = 0; i < count; i++)
                    owners[i] = owners[i] == scope ? 0 : owners[i];
            } else if (choice > 14) {
                CHECK_EQUAL(choice == 15 ? arena_reset(scopes[scope]) : arena_end(scopes[scope]),
                            GPUSCOPE_OK);
                scopes[scope] = choice == 15 ? scopes[scope] : arena_begin(app);
                for (uint32_t i = count; i-- > 0;) {
                    if (owners[i] == scope) {
                        blocks[i] = blocks[--count];
                        owners[i] = owners[count];
                    }
                }
            }
            if (random_below(&seed, 4) == 0)
                check_apart(blocks, count);
        }
    }
}

TEST(only_the_start_of_a_block_that_the_arena_has_is_a_handle)
{
    FOR_EACH_TYPE (CARVED) {
        start_anew();
        warm_up(type, MiB);
        ARENA_SCOPE(scope, app);
        ARENA_SCOPE(other, app);
        char *first = type->make(scope, queue, 2 * PAGE), *second = type->make(scope, queue, PAGE);
        char *const wrong[] = {first + PAGE, second + 1, second + PAGE, type->make(other, queue, PAGE)};
        for (size_t i = 0; i < sizeof wrong / sizeof *wrong; i++) {
            arena_release(scope, wrong[i]);
            CHECK_FAILURE(scope, GPUSCOPE_INVALID, "does not own");
        }
        CHECK_EQUAL(arena_release(scope, first), GPUSCOPE_OK);
        arena_release(scope, first);
        CHECK_FAILURE(scope, GPUSCOPE_INVALID, "does not own");
        CHECK_EQUAL(counters().pool_in_use, 2 * PAGE);
    }
}

TEST(no_part_of_a_slab_can_be_adopted)
{
    FOR_EACH_TYPE (CARVED | DEVICE_ONLY) {
        warm_up(type, MiB);
        ARENA_SCOPE(scope, app);
        char *first = type->make(scope, queue, PAGE), *second = type->make(scope, queue, PAGE);
        char *const parts[] = {first, second, second + PAGE};
        for (size_t i = 0; i < 3; i++) {
            CHECK(!adopt_memory(app, parts[i], PAGE));
            CHECK_FAILURE(app, GPUSCOPE_INVALID, "has an owner already");
        }
    }
}

TEST(a_report_lists_each_block_with_its_size_and_label)
{
    FOR_EACH_TYPE (CARVED) {
        warm_up(type, MiB);
        ARENA_SCOPE(scope, app);
        type->make(scope, queue, 701);
        void *named = type->make(scope, queue, 702);
        type->make(scope, queue, 703);
        for (int round = 0; round < 2; round++) {
            const char *text = report_of(scope, GPUSCOPE_TEXT);
            CHECK(strstr(text, "701") && strstr(text, "702") && strstr(text, "703"));
            CHECK_EQUAL(strstr(text, "halo") != NULL, round);

            arena_label(scope, named, "halo");
        }
    }
}

TEST(a_clean_up_with_a_blocks_address_is_released_before_the_block)
{
    FOR_EACH_TYPE (CARVED | DEVICE_ONLY) {
        ARENA_SCOPE(scope, app);
        void *first = type->make(scope, queue, PAGE);
        arena_defer_nowait(scope, do_nothing, first);
        type->make(scope, queue, PAGE);
        for (size_t left = 2; left > 0; left--) {
            CHECK_EQUAL(arena_release(scope, first), GPUSCOPE_OK);
            CHECK_EQUAL(counters().pool_in_use, left * PAGE);
        }
    }
}

/* Enough scopes that the next takes its blocks by the shortest way. */
static gpuscope_arena *begin_warm(const memory_type *type, gpuscope_arena *parent)
{
    /* With one slab for all of them. */
    gpuscope_arena *scope = arena_begin(parent);
    type->make(scope, queue, 4 * PAGE);
    for (int round = 0; round < 300; round++) {
        arena_end(scope);
        scope = arena_begin(parent);
        for (int i = 0; i < (round < 299 ? 3 : 1); i++)
            type->make(scope, queue, PAGE);
    }
    return scope;
}

TEST(a_warm_scope_still_heeds_a_failure_a_budget_and_its_own_end)
{
    FOR_EACH_TYPE (DEVICE_ONLY) {
        gpuscope_arena *scope = begin_warm(type, app);
        arena_fail(scope, "on purpose");
        CHECK(!type->make(scope, queue, PAGE));
        CHECK_EQUAL(arena_end(scope), GPUSCOPE_USER_ERROR);

        scope = begin_warm(type, app);
        arena_set_budget(scope, 2 * PAGE);
        CHECK(type->make(scope, queue, PAGE) && !type->make(scope, queue, 1));
        CHECK_EQUAL(arena_end(scope), GPUSCOPE_OVER_BUDGET);

        scope = begin_warm(type, app);
        CHECK(!type->make(scope, queue, 0));
#ifdef GPUSCOPE_OPENCL
        CHECK_FAILURE(scope, GPUSCOPE_INVALID, "the size is 0");
#else
        CHECK_EQUAL(claim_failures(), 2);
#endif
        CHECK_EQUAL(arena_end(scope), GPUSCOPE_OK);

        gpuscope_arena *stale = begin_warm(type, app);
        arena_end(stale);
        scope = begin_warm(type, app);
        CHECK(!type->make(stale, queue, PAGE));
        CHECK_EQUAL(counters().pool_in_use, PAGE);
        arena_end(scope);
    }
}

TEST(a_warm_scopes_blocks_are_safe_on_a_queue_that_comes_late)
{
    FOR_EACH_TYPE (DEVICE_ONLY) {
        for (int way = 0; way < 2; way++) {
            start_anew();
            gpuscope_arena *scope = begin_warm(type, app);
            quick_write(queue, type, type->make(scope, queue, PAGE), 1);
            arena_end(scope);
            scope = arena_begin(app);
            type->make(scope, queue, PAGE);
            void *late = new_queue(way ? scope : app), *block = type->make(scope, queue, PAGE);
            slow_write(late, type, block, 2);
            arena_end(scope);
            ARENA_SCOPE(next, app);
            type->make(next, queue, PAGE);
            quick_write(queue, type, block = type->make(next, queue, PAGE), 3);
            finish(queue);
            if (!way)
                finish(late);
            check_value(queue, type, block, 3);
        }
    }
}

static void *pass_to_a_sibling(void *passed)
{
    ARENA_SCOPE(sibling, app);
    borrow(sibling, passed);
    return NULL;
}

TEST(a_block_is_safe_on_a_queue_that_its_thread_has_taken_back_since_the_scopes_first)
{
    FOR_EACH_TYPE (DEVICE_ONLY) {
        start_anew();
        void *other = new_queue(app);
        on_new_thread(pass_to_a_sibling, other);
        gpuscope_arena *scope = begin_warm(type, app);
        slow_write(queue, type, type->make(scope, queue, PAGE), 1);
        slow_write(queue, type, type->make(scope, queue, PAGE), 1);
        arena_end(scope);
        scope = arena_begin(app);
        type->make(scope, queue, PAGE);
        pass_to_a_sibling(other);
        void *block = type->make(scope, queue, PAGE);
        quick_write(other, type, block, 2);
        finish(other);
        finish(queue);
        check_value(other, type, block, 2);
        arena_end(scope);
    }
    start_anew();
}

TEST(a_warm_scopes_blocks_keep_a_queue_that_its_owner_releases)
{
    FOR_EACH_TYPE (DEVICE_ONLY) {
        start_anew();
        gpuscope_arena *scope = begin_warm(type, app);
        void *block = type->make(scope, queue, PAGE);
        CHECK_EQUAL(arena_release(app, queue), GPUSCOPE_OK);
        const work running = slow_write(queue, type, block, 1);
        CHECK_EQUAL(arena_end(scope), GPUSCOPE_OK);
        CHECK(is_finished(running));
        CHECK_EQUAL(counters().pool_bytes, 0);
    }
    start_anew();
}

#ifdef GPUSCOPE_HIP
TEST(a_warm_scopes_block_is_kept_if_it_ends_or_is_released_in_a_capture)
{
    const memory_type *type = first_type(DEVICE_ONLY);
    for (int releases = 0; releases < 2; releases++) {
        start_anew();
        gpuscope_arena *scope = begin_warm(type, app);
        void *block = type->make(scope, queue, PAGE);
        CHECK_EQUAL(hipStreamBeginCapture(queue, hipStreamCaptureModeGlobal), hipSuccess);
        quick_write(queue, type, block, 1);
        CHECK_EQUAL(releases ? arena_release(scope, block) : arena_end(scope), GPUSCOPE_OK);
        hipGraph_t graph = NULL;
        CHECK_EQUAL(hipStreamEndCapture(queue, &graph), hipSuccess);
        CHECK_EQUAL(counters().pool_in_use, 2 * PAGE);
        CHECK_EQUAL(hipGraphDestroy(graph), hipSuccess);
    }
    start_anew();
}

TEST(scratch_that_a_root_left_to_a_graph_outlives_the_other_blocks_of_its_slab)
{
    const memory_type *type = first_type(DEVICE_ONLY);
    gpuscope_arena *root = quiet_root(), *scope = arena_begin(app);
    arena_hip_scratch(scope, queue, MiB);
    arena_end(scope);
    scope = arena_begin(app);
    arena_hip_scratch(scope, queue, KiB);
    void *memory = arena_hip_scratch(root, queue, KiB);
    arena_hip_begin_capture(app, queue, hipStreamCaptureModeGlobal);
    quick_write(queue, type, memory, 1);
    CHECK_EQUAL(arena_end(root), GPUSCOPE_OK);
    hipGraphExec_t exec = arena_hip_graph_exec(app, arena_hip_end_capture(app, queue));
    CHECK_EQUAL(arena_end(scope), GPUSCOPE_OK);
    arena_trim(app);
    CHECK_EQUAL(hipGraphLaunch(exec, queue), hipSuccess);
    check_value(queue, type, memory, 1);
}
#endif
