/* What the shared tests need of a back end. It is built for each real runtime, and with SIMULATED for its
 * double.
 *
 * On a real device, work is a kernel that writes a value after a delay, and a wrong order shows as a wrong
 * value or a crash. A double judges the order itself, and aborts. */
#ifndef DEVICE_H
#define DEVICE_H

#include "harness.h"
#include "spy.h"
#include "text.h"

#include <gpuscope.h>

#ifdef SIMULATED
#include "sim.h"
#endif

enum {
    KiB = 1 << 10,
    PAGE = 4 * KiB, /* a multiple of the alignment of any scratch */
    MiB = 1 << 20
};

enum {
    PLAIN = 1, /* really released at the end */
    SCRATCH = 2,
    WAITS = 4,        /* its end waits for every known queue */
    HOST_TOUCHES = 8, /* scratch that the host can write at once */
    DEVICE_ONLY = 16, /* other scratch */
    CARVED = 32       /* scratch that shares slabs */
};

typedef struct {
    const char *name;
    unsigned traits;
    void *(*make)(gpuscope_arena *, void *queue, size_t size);
    const char *free_call;
    bool is_pointer, is_missing;
} memory_type;

extern memory_type memory_types[];

/* Loops `type` over the types that this device has, with all of the traits. */
#define FOR_EACH_TYPE(wanted)                                                                                \
    for (const memory_type *type = memory_types; type->name; type++)                                         \
        if (type->is_missing || (type->traits & (wanted)) != (wanted)) {                                     \
        } else

/* NULL if there is none. */
const memory_type *first_type(unsigned traits);

/* Each test begins with a root that owns one in-order queue. Afterwards the root must end well, and leave
 * nothing. */
extern gpuscope_arena *app;
extern void *queue;
/* Ends the root early, with this result. */
void end_app(gpuscope_status expected);
void begin_app(void);

void *new_queue(gpuscope_arena *arena);
void *adopt_queue(gpuscope_arena *arena, void *raw);
void borrow(gpuscope_arena *arena, void *any_queue);
void *raw_queue(void);
void destroy_raw_queue(void *raw);
/* Plain memory of first_type(WAITS), by hand. */
void *raw_memory(size_t size);
void free_raw_memory(void *memory);
void *adopt_memory(gpuscope_arena *arena, void *memory, size_t size);
/* Plain memory and scratch, acquired with this call site. */
void make_memory_at(const char *site, gpuscope_arena *arena, void *on);

typedef int work;
/* Enqueues a write of `value` to the memory, with no flush. A slow one takes tens of milliseconds. */
work slow_write(void *on, const memory_type *type, void *memory, int value);
work quick_write(void *on, const memory_type *type, void *memory, int value);
work slow_work(void *on);
bool is_finished(work started);
/* Waits for the queue, then checks the memory's value. */
void check_value(void *on, const memory_type *type, void *memory, int value);
void finish(void *on);
/* A `*_try` of a call that gives GPUSCOPE_RUNTIME_ERROR, and one of a wait for the queue. */
bool try_and_fail(gpuscope_arena *arena);
bool try_to_finish(gpuscope_arena *arena, void *on);

/* Keeps the queue's later work from running until `resume`. Not every runtime can. */
extern bool can_hold;
void hold(void *on);
void resume(void);

/* Without a spy, as on a real HIP device, calls cannot be counted, and the waits are the library's own count.
 */
extern const bool has_spy;
void mark(void);
size_t waits_since_mark(void);
/* Those other than asking about captures. */
size_t calls_since_mark(void);
size_t fences_since_mark(void);
extern const char *const wait_call, *const fence_call, *const order_call, *const poll_call,
                                                                              *const destroy_queue_call;

/* The sum over all devices. */
gpuscope_device_counters counters(void);
size_t live_objects(const char *kind);

/* Fills a child of `app` and ends it, once each by an end, a reset, a release and leaving its block. `fill`
 * returns the handle to release, or NULL if there is none. `check` runs straight after each. */
void end_in_every_way(void *(*fill)(gpuscope_arena *), void (*check)(void));

/* Collects, and checks that the condition comes true. A fence on an idle queue may take a moment to pass. */
#define COLLECT_UNTIL(condition)                                                                             \
    do {                                                                                                     \
        for (int tries = 0; !(condition) && collect_again(tries);)                                           \
            tries++;                                                                                         \
        CHECK(condition);                                                                                    \
    } while (0)
bool collect_again(int tries);

/* Clean-ups. The second adds one to an int, and the third takes the address of a `work`. */
void do_nothing(void *unused);
void count_run(void *count);
void check_finished(void *started);

/* Ends the arena, and checks that it is OK. A thread can run it. */
void *end_well(void *arena);
void on_new_thread(void *(*run)(void *), void *data);
void pause_for(long milliseconds);

/* For device.c: returns why there is no device, or NULL. */
const char *open_device(void);
void forget_work(void);
/* On a real device, once: builds the kernel and measures its delay. */
void prepare_work(void);

#define NEEDS_SPY() SKIP_UNLESS(has_spy, "the runtime's calls cannot be observed")
#define NEEDS_HOLD() SKIP_UNLESS(can_hold, "a flush blocks on this runtime")
#define NEEDS_TYPE(traits) SKIP_UNLESS(first_type(traits), "the device has no such memory")

#endif
