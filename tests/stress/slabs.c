/* The allocator of cells as it ships. The other programs on the doubles give each cell its own allocation. */
#include "stress.h"

#include <pthread.h>
#include <stdatomic.h>

enum {
    THREADS = 8,
    ROUNDS = 10,
    /* More than an arena keeps as spares, so that some go back to their slabs while it lives. */
    RECORDS = 3000
};

static void count_run(void *runs)
{
    ++*(char *)runs;
}

static void fill(gpuscope_arena *arena, char runs[RECORDS])
{
    memset(runs, 0, RECORDS);
    for (int i = 0; i < RECORDS; i++)
        arena_defer(arena, count_run, &runs[i]);
}

/* Without this, the program could be linked to the wrong core and still pass. */
TEST(records_share_slabs)
{
    static char runs[RECORDS];
    const long blocks = heap_blocks();
    gpuscope_arena *root = quiet_root();
    fill(root, runs);
    CHECK(heap_blocks() > blocks && heap_blocks() < blocks + RECORDS / 10);
    CHECK_EQUAL(arena_end(root), GPUSCOPE_OK);
    CHECK_EQUAL(heap_blocks(), blocks);
}

typedef struct {
    gpuscope_arena *root;
    char runs[RECORDS];
} batch;

static _Atomic(batch *) handed_on;

static void end_batch(batch *taken)
{
    if (!taken)
        return;
    CHECK_EQUAL(arena_end(taken->root), GPUSCOPE_OK);
    int wrong = 0;
    for (int i = 0; i < RECORDS; i++)
        wrong += taken->runs[i] != 1;
    CHECK_EQUAL(wrong, 0);
}

/* Each batch has a root of its own, so that no arena's lock stands in for the allocator's. */
static void *trade_batches(void *batches)
{
    for (batch *made = batches; made < (batch *)batches + ROUNDS; made++) {
        made->root = quiet_root();
        fill(made->root, made->runs);
        end_batch(atomic_exchange(&handed_on, made));
    }
    return NULL;
}

TEST(cells_taken_on_one_thread_are_given_back_on_another)
{
    static batch batches[THREADS][ROUNDS];
    const long blocks = heap_blocks();
    pthread_t threads[THREADS];
    for (int i = 0; i < THREADS; i++)
        pthread_create(&threads[i], NULL, trade_batches, batches[i]);
    for (int i = 0; i < THREADS; i++)
        pthread_join(threads[i], NULL);
    end_batch(atomic_exchange(&handed_on, NULL));
    CHECK_EQUAL(heap_blocks(), blocks);
}
