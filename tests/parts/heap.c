/* A heap whose takers meet between a miss and the slab that they get for it. */
#include "pool/heap.h"
#include "harness.h"

#include <stdlib.h>

enum {
    MAIN_SIZE = LEAST_WITH_ASIDE,
    SIZE_ASIDE = MAIN_SIZE / ASIDE_SHARE
};

static const gpuscope_kind kind = {.name = "memory"};
static const gpuscope_allocator allocator = {.kind = &kind};

/* `slab` is what the taker got for a miss, or NULL. */
static void *take(gpuscope_heap *heap, gpuscope_block *lot, size_t size, gpuscope_block *slab, bool is_aside)
{
    gpuscope_taking taking = {.request = &(gpuscope_request){&allocator, .size = size},
                              .ordered_until = NEVER,
                              .is_tended = true,
                              .slab = slab,
                              .is_aside = is_aside};
    return gpuscope_carve_block(heap, lot, &taking);
}

static void give_back(gpuscope_pool *pool, gpuscope_block *lot)
{
    gpuscope_return returning;
    init_return(&returning, clock_now());
    list_add_newest(&returning.blocks, &lot->link);
    gpuscope_return_blocks(NULL, pool, &returning);
    lot->from = NULL;
}

static void evict(const gpuscope_call *call, gpuscope_block *slab, bool rests, void *data)
{
    (void)call, (void)rests, (void)data;
    gpuscope_leave_pool(slab, false);
}

TEST(a_block_gets_the_slab_aside_that_was_made_for_it_though_another_taker_has_filled_the_rest)
{
    static gpuscope_domain domain;
    static gpuscope_queue home = {.domain = &domain};
    static gpuscope_pools device;
    char *memory = malloc(MAIN_SIZE + SIZE_ASIDE);
    gpuscope_pool pool;
    gpuscope_block main_slab = {0}, slab_aside = {0}, mine = {0}, others = {0};
    gpuscope_pool_limit = SIZE_MAX;
    init_pool(&pool, &home, &device);
    gpuscope_heap *heap = gpuscope_open_heap(&pool, &kind, (gpuscope_room){.alignment = 512});
    CHECK(gpuscope_make_slab(&pool, &main_slab, memory, MAIN_SIZE));
    CHECK(take(heap, &others, MAIN_SIZE, &main_slab, false) == memory);
    give_back(&pool, &others);

    bool is_aside = false;
    CHECK(!take(heap, &mine, SIZE_ASIDE, NULL, false));
    CHECK(gpuscope_size_for_slab(heap, SIZE_ASIDE, &is_aside) == SIZE_ASIDE && is_aside);
    CHECK(take(heap, &others, MAIN_SIZE, NULL, false) == memory);
    CHECK(gpuscope_make_slab(&pool, &slab_aside, memory + MAIN_SIZE, SIZE_ASIDE));
    CHECK(take(heap, &mine, SIZE_ASIDE, &slab_aside, true) == memory + MAIN_SIZE);

    if (mine.from)
        give_back(&pool, &mine);
    give_back(&pool, &others);
    while (gpuscope_evict_one(NULL, &pool, NEVER, evict, NULL)) {
    }
    gpuscope_close_pool(&pool);
    CHECK_EQUAL(device.held, 0);
    free(memory);
}
