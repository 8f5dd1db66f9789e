/* What an OpenCL end waits for, and what it leaves pending, with and without a user event nearby. */
#include "opencl_device.h"

#include <pthread.h>
#include <stdatomic.h>
#include <unistd.h>

static _Alignas(4096) int callers_memory[1024];
static void *siblings, *others;
static work started[3];
static int runs;

/* First with no user event, then with an unset one that no command waits for: in another root, in a sibling
 * and in the parent. */
static void end_beside_user_events(void *(*fill)(gpuscope_arena *), void (*check)(void))
{
    gpuscope_arena *other = quiet_root(), *sibling = arena_begin(app);
    others = new_queue(other);
    siblings = new_queue(sibling);
    end_in_every_way(fill, check);
    gpuscope_arena *const owners[] = {other, sibling, app};
    for (int i = 0; i < 3; i++) {
        cl_event gate = arena_cl_user_event(owners[i], context);
        end_in_every_way(fill, check);
        clSetUserEventStatus(gate, CL_COMPLETE);
    }
    CHECK_EQUAL(arena_end(other), GPUSCOPE_OK);
}

/* On PoCL a finish also waits for work that is queued meanwhile, so it is for own queues only. */
static bool finished_no_neighbour(void)
{
    return spy_find("clFinish", siblings, 0) < 0 && spy_find("clFinish", others, 0) < 0;
}

static void check_own_queue_finished(void)
{
    CHECK(is_finished(started[0]) && spy_find("clFinish", queue, 0) >= 0 && finished_no_neighbour());
}

static void *take_svm(gpuscope_arena *scope)
{
    void *svm = SVM->make(scope, queue, KiB);
    started[0] = slow_write(queue, SVM, svm, 1);
    mark();
    return svm;
}

TEST(an_end_of_svm_finishes_its_own_queues_and_no_other)
{
    NEEDS_SVM();
    end_beside_user_events(take_svm, check_own_queue_finished);
}

static void *take_host_memory(gpuscope_arena *scope)
{
    void *host = arena_cl_host(scope, queue, KiB);
    started[0] = slow_work(queue);
    mark();
    return host;
}

TEST(an_end_of_host_memory_finishes_its_own_queues_and_no_other)
{
    end_beside_user_events(take_host_memory, check_own_queue_finished);
}

static void *take_queue(gpuscope_arena *scope)
{
    void *own = new_queue(scope);
    started[0] = slow_work(own);
    mark();
    return own;
}

static void check_work_finished(void)
{
    CHECK(is_finished(started[0]) && finished_no_neighbour());
}

TEST(an_end_of_a_queue_waits_for_it_beside_any_user_event)
{
    end_beside_user_events(take_queue, check_work_finished);
}

static void *take_mapping(gpuscope_arena *scope)
{
    arena_cl_map(scope, queue, BUFFER->make(app, queue, KiB), CL_MAP_READ, 0, KiB);
    started[0] = slow_work(queue);
    mark();
    return NULL;
}

static void check_unmapped(void)
{
    CHECK(came_before("clEnqueueUnmapMemObject", queue, "clFinish", queue));
    check_work_finished();
}

TEST(an_end_of_a_mapping_waits_for_its_unmap_beside_any_user_event)
{
    end_beside_user_events(take_mapping, check_unmapped);
}

TEST(an_end_of_a_context_waits_for_its_own_queues_beside_a_user_event_in_it)
{
    gpuscope_arena *scope = arena_begin(app), *other = quiet_root();
    cl_context own = arena_cl_context(scope, device);
    cl_command_queue foreign = clCreateCommandQueue(own, device, 0, NULL);
    cl_event gate = arena_cl_user_event(other, own);
    borrow(scope, foreign);
    mark();
    CHECK_EQUAL(arena_end(scope), GPUSCOPE_OK);
    CHECK(spy_find("clFinish", foreign, 0) >= 0);
    clSetUserEventStatus(gate, CL_COMPLETE);
    clReleaseCommandQueue(foreign);
    CHECK_EQUAL(arena_end(other), GPUSCOPE_OK);
}

static void run_after_work(void *count)
{
    CHECK(is_finished(started[0]));
    count_run(count);
}

static void *defer_behind_surrounding_work(gpuscope_arena *scope)
{
    runs = 0;
    started[0] = slow_work(queue);
    arena_defer(scope, run_after_work, &runs);
    mark();
    return &runs;
}

static void check_run_without_a_finish(void)
{
    CHECK(runs == 1 && spy_count("clFinish") == 0);
}

TEST(a_clean_up_runs_behind_a_marker_on_the_surrounding_queues_beside_any_user_event)
{
    end_beside_user_events(defer_behind_surrounding_work, check_run_without_a_finish);
}

static void *defer_beside_a_buffer(gpuscope_arena *scope)
{
    runs = 0;
    arena_defer_nowait(scope, count_run, &runs);
    BUFFER->make(scope, queue, KiB);
    mark();
    return &runs;
}

TEST(a_clean_up_with_no_wait_runs_at_the_end_beside_any_user_event)
{
    end_beside_user_events(defer_beside_a_buffer, check_run_without_a_finish);
}

static void *lend_the_callers_memory(gpuscope_arena *scope)
{
    cl_mem buffer = arena_cl_buffer(scope, queue, CL_MEM_USE_HOST_PTR, sizeof callers_memory, callers_memory);
    started[0] = slow_write(siblings, BUFFER, buffer, 1);
    started[1] = slow_work(others);
    started[2] = slow_work(queue);
    mark();
    return buffer;
}

static void check_every_queue_was_waited_for(void)
{
    CHECK(is_finished(started[0]) && is_finished(started[1]) && is_finished(started[2]));
    CHECK(finished_no_neighbour());
}

TEST(an_end_of_the_callers_memory_waits_for_a_marker_on_every_known_queue)
{
    end_beside_user_events(lend_the_callers_memory, check_every_queue_was_waited_for);
}

static void *take_busy_buffer(gpuscope_arena *scope)
{
    cl_mem buffer = BUFFER->make(scope, queue, KiB);
    hold(queue);
    started[0] = quick_write(queue, BUFFER, buffer, 1);
    mark();
    return buffer;
}

static void check_flush_and_no_wait(void)
{
    CHECK(spy_find("clFlush", queue, 0) >= 0 && spy_count("clFinish") == 0 && !is_finished(started[0]));
    resume();
    finish(queue);
}

TEST(an_end_of_a_buffer_flushes_and_does_not_wait_beside_any_user_event)
{
    NEEDS_HOLD();
    end_beside_user_events(take_busy_buffer, check_flush_and_no_wait);
}

TEST(the_waiting_mode_is_read_when_a_buffer_is_acquired)
{
    for (int is_set_first = 0; is_set_first < 2; is_set_first++) {
        gpuscope_arena *scope = arena_begin(app);
        arena_set_flags(scope, is_set_first ? GPUSCOPE_WAIT_FOR_BUFFERS : 0);
        const work running = slow_write(queue, BUFFER, BUFFER->make(scope, queue, KiB), 1);
        arena_set_flags(scope, is_set_first ? 0 : GPUSCOPE_WAIT_FOR_BUFFERS);
        mark();
        CHECK_EQUAL(arena_end(scope), GPUSCOPE_OK);
        CHECK(is_set_first ? is_finished(running) : waits_since_mark() == 0);
    }
}

/* Memory behind other queues */

TEST(svm_stays_pending_behind_a_neighbours_queue_and_counts_toward_no_budget)
{
    NEEDS_SVM();
    NEEDS_HOLD();
    gpuscope_arena *other = quiet_root(), *limited = arena_begin(app);
    void *neighbours[] = {new_queue(other), new_queue(arena_begin(app))};
    arena_set_budget(limited, MiB);
    for (int i = 0; i < 2; i++) {
        hold(neighbours[i]);
        for (int round = 0; round < 3; round++) {
            gpuscope_arena *scope = arena_begin(limited);
            started[round] = quick_write(neighbours[i], SVM, SVM->make(scope, queue, MiB), 1);
            CHECK_EQUAL(arena_end(scope), GPUSCOPE_OK);
        }
        arena_collect(app);
        CHECK(!is_finished(started[0]) && live_objects("SVM") == 3);
        CHECK_EQUAL(counters().pending_bytes, 3 * MiB);
        resume();
        finish(neighbours[i]);
        COLLECT_UNTIL(live_objects("SVM") == 0);
    }
    arena_end(other);
}

TEST(a_neighbours_queue_is_fenced_once_for_a_batch_of_ends)
{
    size_t calls = 0;
    siblings = new_queue(arena_begin(app));
    mark();
    for (int round = 0; round < 160; round++) {
        ARENA_SCOPE(scope, app);
        arena_cl_host(scope, queue, KiB);
    }
    for (long at = -1; (at = spy_find(fence_call, siblings, at + 1)) >= 0;)
        calls += !is_marker_after_flush((size_t)at);
    CHECK(calls <= 20 && spy_find("clFinish", siblings, 0) < 0);
}

TEST(over_the_limit_an_end_waits_for_the_oldest_pending_memory)
{
    NEEDS_SVM();
    siblings = new_queue(arena_begin(app));
    arena_set_pending_limit(app, 8 * MiB);
    for (int round = 0; round < 60; round++) {
        ARENA_SCOPE(scope, app);
        (round % 20 ? quick_write : slow_write)(siblings, SVM, SVM->make(scope, queue, MiB), 1);
    }
    CHECK(counters().total.peak_bytes <= 12 * MiB);
}

TEST(the_contexts_last_root_frees_what_another_left_pending)
{
    NEEDS_SVM();
    void *foreign = raw_queue();
    gpuscope_arena *first = quiet_root();
    borrow(app, foreign);
    const work running = slow_write(foreign, SVM, SVM->make(first, new_queue(first), MiB), 1);
    mark();
    CHECK_EQUAL(arena_end(first), GPUSCOPE_OK);
    end_app(GPUSCOPE_OK);
    CHECK(is_finished(running) && spy_count("clSVMFree") == 1);
    destroy_raw_queue(foreign);
}

/* User events */

TEST(what_has_passed_its_fences_goes_while_a_user_event_is_unset)
{
    cl_event gate = arena_cl_user_event(app, context);
    gpuscope_arena *scope = arena_begin(app);
    quick_write(queue, BUFFER, BUFFER->make(scope, queue, MiB), 1);
    arena_cl_host(scope, queue, KiB);
    arena_end(scope);
    finish(queue);
    COLLECT_UNTIL(counters().total.bytes == 0);
    clSetUserEventStatus(gate, CL_COMPLETE);
}

TEST(resets_beside_a_user_event_hold_no_more_than_the_limit)
{
    arena_set_pending_limit(app, 8 * MiB);
    gpuscope_arena *frame = arena_begin(app);
    cl_event gate = arena_cl_user_event(app, context);
    for (int round = 0; round < 100; round++) {
        BUFFER->make(frame, queue, MiB);
        CHECK_EQUAL(arena_reset(frame), GPUSCOPE_OK);
        finish(queue);
    }
    CHECK(counters().total.peak_bytes <= 16 * MiB);
    clSetUserEventStatus(gate, CL_COMPLETE);
}

TEST(the_limit_holds_in_a_pipeline_that_makes_each_user_event_before_it_sets_the_last)
{
    NEEDS_HOLD();
    arena_set_pending_limit(app, 8 * MiB);
    gpuscope_arena *feeder = arena_begin(app);
    cl_event gate = arena_cl_user_event(feeder, context);
    for (int round = 0; round < 120; round++) {
        cl_event next = arena_cl_user_event(feeder, context);
        clSetUserEventStatus(gate, CL_COMPLETE);
        arena_release(feeder, gate);
        gate = next;
        gpuscope_arena *frame = arena_begin(app);
        (round % 30 ? quick_write : slow_write)(queue, BUFFER, BUFFER->make(frame, queue, MiB), 1);
        CHECK_EQUAL(round < 60 ? arena_end_async(frame) : arena_end(frame), GPUSCOPE_OK);
    }
    CHECK(counters().total.peak_bytes <= 24 * MiB);
    clSetUserEventStatus(gate, CL_COMPLETE);
}

static cl_event block_the_queue(gpuscope_arena *owner)
{
    cl_event gate = arena_cl_user_event(owner, context);
    CHECK_EQUAL(clEnqueueBarrierWithWaitList(queue, 1, &gate, NULL), CL_SUCCESS);
    return gate;
}

TEST(the_limit_does_not_wait_for_fences_behind_a_user_event)
{
    NEEDS_HOLD();
    arena_set_pending_limit(app, 2 * MiB);
    cl_event gate = block_the_queue(app);
    for (int round = 0; round < 40; round++) {
        gpuscope_arena *frame = arena_begin(app);
        quick_write(queue, BUFFER, BUFFER->make(frame, queue, MiB), 1);
        CHECK_EQUAL(round % 2 ? arena_end_async(frame) : arena_end(frame), GPUSCOPE_OK);
    }
    CHECK_EQUAL(live_objects("buffer"), 40);
    clSetUserEventStatus(gate, CL_COMPLETE);
    finish(queue);
    COLLECT_UNTIL(live_objects("buffer") == 0);
}

TEST(a_root_with_its_own_queue_ends_while_its_callers_queue_waits_for_a_user_event)
{
    NEEDS_HOLD();
    cl_event gate = block_the_queue(app);
    gpuscope_arena *helper = quiet_root();
    void *own = new_queue(helper);
    runs = 0;
    arena_cl_host(helper, own, 4 * KiB);
    started[0] = slow_work(own);
    arena_defer(helper, run_after_work, &runs);
    CHECK_EQUAL(arena_end(helper), GPUSCOPE_OK);
    CHECK_EQUAL(runs, 1);
    clSetUserEventStatus(gate, CL_COMPLETE);
    finish(queue);
    COLLECT_UNTIL(counters().total.bytes == 0);
}

TEST(a_failed_scope_does_not_hang_on_a_user_event_and_says_so)
{
    NEEDS_HOLD();
    gpuscope_arena *other = quiet_root();
    for (int way = 0; way < 2; way++) {
        cl_event gate = block_the_queue(way ? other : app);
        ARENA_SCOPE(scope, app);
        runs = 0;
        arena_cl_host(scope, queue, KiB);
        arena_defer(scope, count_run, &runs);
        CHECK(!try_and_fail(scope));
        CHECK_EQUAL(arena_end(scope), GPUSCOPE_RUNTIME_ERROR);
        CHECK_CONTAINS(arena_message(scope), "arena_cl_try");
        CHECK_CONTAINS(arena_message(scope), "user event");
        CHECK(runs == 0 && claim_failures() > 0);
        clSetUserEventStatus(gate, CL_COMPLETE);
        finish(queue);
        COLLECT_UNTIL(runs == 1);
    }
    arena_end(other);
}

/* Adopting */

#define CHECK_ONE_OWNER(name, Type, get_info, count_name, handle)                                            \
    do {                                                                                                     \
        cl_uint count = 0;                                                                                   \
        get_info(handle, count_name, sizeof count, &count, NULL);                                            \
        if (count == 1) {                                                                                    \
            CHECK(!arena_cl_adopt_##name(adopter, handle));                                                  \
            CHECK_FAILURE(adopter, GPUSCOPE_INVALID, "has an owner already");                                \
        }                                                                                                    \
        clRetain##Type(handle);                                                                              \
        CHECK(arena_cl_adopt_##name(adopter, handle) == (handle));                                           \
    } while (0)

TEST(a_reference_that_another_arena_holds_is_not_adopted_but_a_new_one_is)
{
    for (int is_root = 0; is_root < 2; is_root++) {
        gpuscope_arena *owner = arena_begin(app), *adopter = is_root ? quiet_root() : arena_begin(owner);
        cl_mem buffer = BUFFER->make(owner, queue, KiB), block = SCRATCH_BUFFER->make(owner, queue, KiB);
        cl_command_queue own = new_queue(owner);
        cl_context own_context = arena_cl_context(owner, device);
        cl_program program = arena_cl_program(owner, context, kernel_source, NULL);
        cl_event event = arena_cl_user_event(owner, context);
        clSetUserEventStatus(event, CL_COMPLETE);
        CHECK_ONE_OWNER(mem, MemObject, clGetMemObjectInfo, CL_MEM_REFERENCE_COUNT, buffer);
        CHECK_ONE_OWNER(mem, MemObject, clGetMemObjectInfo, CL_MEM_REFERENCE_COUNT, block);
        CHECK_ONE_OWNER(queue, CommandQueue, clGetCommandQueueInfo, CL_QUEUE_REFERENCE_COUNT, own);
        CHECK_ONE_OWNER(context, Context, clGetContextInfo, CL_CONTEXT_REFERENCE_COUNT, own_context);
        CHECK_ONE_OWNER(program, Program, clGetProgramInfo, CL_PROGRAM_REFERENCE_COUNT, program);
        CHECK_ONE_OWNER(event, Event, clGetEventInfo, CL_EVENT_REFERENCE_COUNT, event);
        cl_kernel kernel = arena_cl_kernel(owner, program, "write_late");
        CHECK_ONE_OWNER(kernel, Kernel, clGetKernelInfo, CL_KERNEL_REFERENCE_COUNT, kernel);
        CHECK_EQUAL(arena_end(adopter) | arena_end(owner), GPUSCOPE_OK);
    }
}

/* The double has no wait that another thread can end, and no name that tells of rusticl's quirk. */
#ifndef SIMULATED
static const char *notices, *gate_site;
static atomic_bool has_ended;

/* It gives up in the end, so that a missing notice fails the test instead of hanging it. */
static void *set_after_the_notice(void *gate)
{
    for (int tries = 0; tries < 600 && !has_ended && !strstr(contents_of(notices), gate_site); tries++)
        pause_for(100);
    pause_for(100);
    clSetUserEventStatus(gate, CL_COMPLETE);
    return NULL;
}

TEST(an_end_blocks_behind_a_user_event_and_says_once_where_that_was_made)
{
    NEEDS_HOLD();
    gate_site = GPUSCOPE_HERE;
    cl_event gate = gpuscope_cl_user_event(gate_site, app, context);
    clEnqueueBarrierWithWaitList(queue, 1, &gate, NULL);
    gpuscope_arena *scope = arena_begin(app);
    take_host_memory(scope);

    notices = scratch_path("notices.txt");
    FILE *file = fopen(notices, "w");
    const int usual = dup(STDERR_FILENO);
    dup2(fileno(file), STDERR_FILENO);
    pthread_t thread;
    pthread_create(&thread, NULL, set_after_the_notice, gate);
    CHECK_EQUAL(arena_end(scope), GPUSCOPE_OK);
    CHECK(is_finished(started[0]));
    has_ended = true;
    pthread_join(thread, NULL);
    dup2(usual, STDERR_FILENO);
    close(usual);
    fclose(file);
    CHECK_EQUAL(occurrences(contents_of(notices), gate_site), 1);
    remove(notices);
}

TEST(the_programs_own_finish_waits_after_the_librarys_flush)
{
    static int host[MiB];
    for (int round = 1; round <= 10; round++) {
        gpuscope_arena *scope = arena_begin(app);
        cl_mem buffer = BUFFER->make(scope, queue, sizeof host);
        clEnqueueFillBuffer(queue, buffer, &round, sizeof round, 0, sizeof host, 0, NULL, NULL);
        clEnqueueReadBuffer(queue, buffer, CL_FALSE, 0, sizeof host, host, 0, NULL, NULL);
        CHECK_EQUAL(round % 2 ? arena_end(scope) : arena_end_async(scope), GPUSCOPE_OK);
        clFinish(queue);
        CHECK_EQUAL(((volatile int *)host)[MiB - 1], round);
        finish(queue);
    }
}

TEST(the_programs_own_finish_waits_after_the_last_borrower_has_ended)
{
    static int host[MiB];
    cl_command_queue raw = raw_queue();
    for (int round = 1; round <= 15; round++) {
        /* First a child, then a root beside another, then the last root. */
        if (round == 11)
            end_app(GPUSCOPE_OK);
        gpuscope_arena *arena = arena_begin(round <= 5 ? app : NULL);
        cl_mem buffer = BUFFER->make(arena, raw, sizeof host);
        clEnqueueFillBuffer(raw, buffer, &round, sizeof round, 0, sizeof host, 0, NULL, NULL);
        clEnqueueReadBuffer(raw, buffer, CL_FALSE, 0, sizeof host, host, 0, NULL, NULL);
        CHECK_EQUAL(arena_end(arena), GPUSCOPE_OK);
        clFinish(raw);
        CHECK_EQUAL(((volatile int *)host)[MiB - 1], round);
        finish(raw);
    }
    destroy_raw_queue(raw);
}

TEST(the_last_borrower_of_a_queue_does_not_hang_on_the_programs_user_event)
{
    NEEDS_HOLD();
    cl_command_queue raw = raw_queue();
    for (int is_async = 0; is_async < 2; is_async++) {
        cl_event gate = clCreateUserEvent(context, NULL);
        gpuscope_arena *scope = arena_begin(app);
        borrow(scope, raw);
        clEnqueueBarrierWithWaitList(raw, 1, &gate, NULL);
        CHECK_EQUAL(is_async ? arena_end_async(scope) : arena_end(scope), GPUSCOPE_OK);
        CHECK_EQUAL(arena_collect(app), GPUSCOPE_OK);
        clSetUserEventStatus(gate, CL_COMPLETE);
        finish(raw);
        clReleaseEvent(gate);
        CHECK_EQUAL(arena_collect(app), GPUSCOPE_OK);
    }
    destroy_raw_queue(raw);
}

static pthread_t resumer;

static void *resume_soon(void *unused)
{
    pause_for(100);
    resume();
    return unused;
}

/* No end expects work from a destroy function. */
static void make_next_fence_slow(void *on)
{
    hold(on);
    pthread_create(&resumer, NULL, resume_soon, NULL);
}

/* Left pending, it would keep its context too. */
TEST(a_borrowed_queue_that_an_end_has_waited_for_goes_with_that_end)
{
    NEEDS_HOLD();
    void *raw = raw_queue();
    gpuscope_arena *scope = arena_begin(app);
    borrow(scope, raw);
    arena_own(scope, raw, make_next_fence_slow);
    mark();
    CHECK_EQUAL(arena_end(scope), GPUSCOPE_OK);
    CHECK_EQUAL(spy_count("clReleaseCommandQueue"), 1);
    pthread_join(resumer, NULL);
    destroy_raw_queue(raw);
}

TEST(a_pending_queue_is_not_waited_for_behind_a_later_user_event)
{
    NEEDS_HOLD();
    cl_command_queue raw = raw_queue();
    cl_event first = arena_cl_user_event(app, context);
    gpuscope_arena *scope = arena_begin(app);
    CHECK(BUFFER->make(scope, raw, KiB));
    clEnqueueBarrierWithWaitList(raw, 1, &first, NULL);
    CHECK_EQUAL(arena_end(scope), GPUSCOPE_OK);
    CHECK_EQUAL(arena_collect(app), GPUSCOPE_OK);
    clSetUserEventStatus(first, CL_COMPLETE);
    finish(raw);
    finish(queue);

    cl_event second = arena_cl_user_event(app, context);
    clEnqueueBarrierWithWaitList(raw, 1, &second, NULL);
    CHECK_EQUAL(arena_collect(app), GPUSCOPE_OK);
    clSetUserEventStatus(second, CL_COMPLETE);
    finish(raw);
    destroy_raw_queue(raw);
}
#endif

TEST(a_root_waits_for_no_borrowed_queue_that_its_buffers_rest_for)
{
    NEEDS_HOLD();
    SKIP_UNLESS(!is_old_rusticl, "the last root waits for borrowed queues on this runtime");
    for (int is_last = 0; is_last < 2; is_last++) {
        void *foreign[] = {raw_queue(), raw_queue()};
        gpuscope_arena *root = is_last ? app : quiet_root();
        borrow(root, foreign[0]);
        borrow(root, foreign[1]);
        hold(foreign[0]);
        const work held = slow_work(foreign[0]);
        for (int i = 0; i < 2; i++) {
            ARENA_SCOPE(scope, root);
            CHECK(arena_cl_scratch(scope, foreign[i], KiB));
        }
        CHECK_EQUAL(arena_end(root), GPUSCOPE_OK);
        app = is_last ? NULL : app;
        CHECK(!is_finished(held));
        resume();
        for (int i = 0; i < 2; i++) {
            finish(foreign[i]);
            destroy_raw_queue(foreign[i]);
        }
    }
}
