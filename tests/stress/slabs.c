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

TEST(moves_from_arenas_with_borrowed_queues_do_not_pile_up_host_memory)
{
    gpuscope_arena *root = quiet_root();
    cl_device_id device = arena_cl_device(root);
    cl_context context = arena_cl_context(root, device);
    cl_command_queue queues[] = {clCreateCommandQueue(context, device, 0, NULL),
                                 clCreateCommandQueue(context, device, 0, NULL)};
    gpuscope_arena *maker = arena_begin(root), *frame = arena_begin(root);
    cl_mem state = arena_cl_buffer(frame, queues[0], CL_MEM_READ_WRITE, KiB, NULL);
    long blocks = 0;
    for (int i = 0; i < 1000; i++) {
        blocks = i == 100 ? heap_blocks() : blocks;
        gpuscope_arena *next = arena_begin(root);
        arena_cl_borrow(next, queues[i % 2]);
        /* One buffer meets many arenas, and one arena many buffers. */
        CHECK_EQUAL(arena_move(frame, next, state), GPUSCOPE_OK);
        CHECK_EQUAL(arena_move(maker, next, arena_cl_buffer(maker, queues[0], CL_MEM_READ_WRITE, KiB, NULL)),
                    GPUSCOPE_OK);
        CHECK_EQUAL(arena_end(frame), GPUSCOPE_OK);
        frame = next;
    }
    CHECK(heap_blocks() - blocks < 50);
    CHECK_EQUAL(arena_end(root), GPUSCOPE_OK);
    clReleaseCommandQueue(queues[0]);
    clReleaseCommandQueue(queues[1]);
}

TEST(confined_svm_that_moves_after_a_buffer_is_still_waited_for_on_its_old_arenas_queues)
{
    gpuscope_arena *root = quiet_root();
    cl_device_id device = arena_cl_device(root);
    cl_context context = arena_cl_context(root, device);
    cl_command_queue foreign = clCreateCommandQueue(context, device, 0, NULL);
    gpuscope_arena *other = arena_begin(root), *from = arena_begin(root), *to = arena_begin(root);
    gpuscope_arena *child = arena_begin(from);
    arena_set_flags(from, GPUSCOPE_CONFINE_SVM);
    arena_cl_borrow(other, foreign);
    arena_cl_borrow(child, foreign);
    cl_command_queue queue = arena_cl_queue(root, context, NULL, 0);
    cl_mem buffer = arena_cl_buffer(from, queue, CL_MEM_READ_WRITE, KiB, NULL);
    void *svm = arena_cl_svm(from, queue, 0, KiB);
    touch(from, foreign, svm, 0);
    CHECK_EQUAL(arena_move(from, to, buffer), GPUSCOPE_OK);
    CHECK_EQUAL(arena_move(from, to, svm), GPUSCOPE_OK);
    CHECK_EQUAL(arena_end(from), GPUSCOPE_OK);
    CHECK_EQUAL(arena_end(other), GPUSCOPE_OK);
    CHECK_EQUAL(arena_end(to), GPUSCOPE_OK);
    CHECK_EQUAL(sim_pending(foreign), 0);
    CHECK_EQUAL(arena_end(root), GPUSCOPE_OK);
    clReleaseCommandQueue(foreign);
}

TEST(a_queue_that_lost_its_owner_stays_around_while_its_last_user_is_pending)
{
    static char data;
    gpuscope_arena *root = quiet_root();
    cl_context context = arena_cl_context(root, arena_cl_device(root));
    cl_command_queue queue = arena_cl_queue(root, context, NULL, 0);
    gpuscope_arena *user = arena_begin(root), *scope = arena_begin(root);
    arena_cl_svm(user, queue, 0, KiB);
    arena_defer(scope, check_idle, &data);
    CHECK_EQUAL(arena_release(root, queue), GPUSCOPE_OK);
    touch(scope, queue, &data, 0);
    CHECK_EQUAL(arena_end_async(user), GPUSCOPE_OK);
    CHECK(sim_in_use(&data));
    CHECK_EQUAL(arena_end(scope), GPUSCOPE_OK);
    CHECK_EQUAL(arena_end(root), GPUSCOPE_OK);
}
