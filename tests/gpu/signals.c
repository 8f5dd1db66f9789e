/* Signals: counters that the host and the device wait on, and the thread that calls their handlers. */
#include "signals.h"

#include <hsa/amd_hsa_signal.h>

#include <stdlib.h>
#include <sys/queue.h>

enum {
    /* A packet can name a signal that has been destroyed, so they are never freed, and reused late. */
    RESTING_SIGNALS = 1024,
    NANOSECONDS = 1000000000
};

typedef struct signal_state {
    amd_signal_t shared; /* the runtimes read this through the handle */
    pthread_cond_t changed;
    size_t handler_count;
    TAILQ_ENTRY(signal_state) among_destroyed;
} signal_state;

typedef struct handler {
    hsa_signal_t signal;
    hsa_signal_condition_t condition;
    hsa_signal_value_t bound;
    hsa_amd_signal_handler call;
    void *argument;
    TAILQ_ENTRY(handler) link;
} handler;

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t handler_may_be_due = PTHREAD_COND_INITIALIZER;
static TAILQ_HEAD(, handler) handlers = TAILQ_HEAD_INITIALIZER(handlers);
static TAILQ_HEAD(, signal_state) destroyed = TAILQ_HEAD_INITIALIZER(destroyed);
static size_t destroyed_count;

static signal_state *state_of(hsa_signal_t signal)
{
    return (signal_state *)signal.handle;
}

hsa_status_t hsa_signal_create(hsa_signal_value_t value, uint32_t consumer_count,
                               const hsa_agent_t *consumers, hsa_signal_t *signal)
{
    pthread_mutex_lock(&lock);
    signal_state *state = TAILQ_FIRST(&destroyed);
    if (destroyed_count > RESTING_SIGNALS) {
        TAILQ_REMOVE(&destroyed, state, among_destroyed);
        destroyed_count--;
    } else {
        state = allocate(sizeof *state);
        pthread_cond_init(&state->changed, NULL);
    }
    state->shared = (amd_signal_t){.kind = AMD_SIGNAL_KIND_USER, .value = value};
    pthread_mutex_unlock(&lock);
    signal->handle = (uintptr_t)state;
    return HSA_STATUS_SUCCESS;
}

hsa_status_t hsa_amd_signal_create(hsa_signal_value_t value, uint32_t consumer_count,
                                   const hsa_agent_t *consumers, uint64_t attributes, hsa_signal_t *signal)
{
    return hsa_signal_create(value, consumer_count, consumers, signal);
}

hsa_status_t hsa_signal_destroy(hsa_signal_t signal)
{
    if (!signal.handle)
        return HSA_STATUS_ERROR_INVALID_ARGUMENT;
    pthread_mutex_lock(&lock);
    TAILQ_INSERT_TAIL(&destroyed, state_of(signal), among_destroyed);
    destroyed_count++;
    pthread_mutex_unlock(&lock);
    return HSA_STATUS_SUCCESS;
}

static void announce_change(hsa_signal_t signal)
{
    pthread_mutex_lock(&lock);
    pthread_cond_broadcast(&state_of(signal)->changed);
    if (state_of(signal)->handler_count > 0)
        pthread_cond_signal(&handler_may_be_due);
    pthread_mutex_unlock(&lock);
}

hsa_signal_value_t hsa_signal_load_relaxed(hsa_signal_t signal)
{
    return __atomic_load_n(&state_of(signal)->shared.value, __ATOMIC_ACQUIRE);
}

void hsa_signal_silent_store_relaxed(hsa_signal_t signal, hsa_signal_value_t value)
{
    __atomic_store_n(&state_of(signal)->shared.value, value, __ATOMIC_RELEASE);
}

void hsa_signal_store_screlease(hsa_signal_t signal, hsa_signal_value_t value)
{
    hsa_signal_silent_store_relaxed(signal, value);
    announce_change(signal);
}

void hsa_signal_store_relaxed(hsa_signal_t signal, hsa_signal_value_t value)
{
    hsa_signal_store_screlease(signal, value);
}

void hsa_signal_add_relaxed(hsa_signal_t signal, hsa_signal_value_t value)
{
    __atomic_add_fetch(&state_of(signal)->shared.value, value, __ATOMIC_ACQ_REL);
    announce_change(signal);
}

void hsa_signal_subtract_relaxed(hsa_signal_t signal, hsa_signal_value_t value)
{
    hsa_signal_add_relaxed(signal, -value);
}

static bool holds(hsa_signal_value_t value, hsa_signal_condition_t condition, hsa_signal_value_t bound)
{
    switch (condition) {
    case HSA_SIGNAL_CONDITION_EQ:
        return value == bound;
    case HSA_SIGNAL_CONDITION_NE:
        return value != bound;
    case HSA_SIGNAL_CONDITION_LT:
        return value < bound;
    default:
        return value >= bound;
    }
}

hsa_signal_value_t hsa_signal_wait_scacquire(hsa_signal_t signal, hsa_signal_condition_t condition,
                                             hsa_signal_value_t bound, uint64_t timeout,
                                             hsa_wait_state_t wait_state)
{
    const uint64_t end = nanoseconds() + (timeout < UINT64_MAX / 4 ? timeout : UINT64_MAX / 4);
    const struct timespec deadline = {(time_t)(end / NANOSECONDS), (long)(end % NANOSECONDS)};
    pthread_mutex_lock(&lock);
    hsa_signal_value_t value = hsa_signal_load_relaxed(signal);
    while (!holds(value, condition, bound) && nanoseconds() < end) {
        pthread_cond_clockwait(&state_of(signal)->changed, &lock, CLOCK_MONOTONIC, &deadline);
        value = hsa_signal_load_relaxed(signal);
    }
    pthread_mutex_unlock(&lock);
    return value;
}

void await_zero(hsa_signal_t signal)
{
    hsa_signal_wait_scacquire(signal, HSA_SIGNAL_CONDITION_EQ, 0, UINT64_MAX, HSA_WAIT_STATE_BLOCKED);
}

void complete(hsa_signal_t signal, uint64_t start)
{
    if (!signal.handle)
        return;
    state_of(signal)->shared.start_ts = start;
    state_of(signal)->shared.end_ts = nanoseconds();
    hsa_signal_subtract_relaxed(signal, 1);
}

hsa_status_t hsa_amd_profiling_get_dispatch_time(hsa_agent_t agent, hsa_signal_t signal,
                                                 hsa_amd_profiling_dispatch_time_t *value)
{
    const amd_signal_t *shared = &state_of(signal)->shared;
    ANSWER(hsa_amd_profiling_dispatch_time_t, shared->start_ts, shared->end_ts);
}

hsa_status_t hsa_amd_profiling_get_async_copy_time(hsa_signal_t signal,
                                                   hsa_amd_profiling_async_copy_time_t *value)
{
    const amd_signal_t *shared = &state_of(signal)->shared;
    ANSWER(hsa_amd_profiling_async_copy_time_t, shared->start_ts, shared->end_ts);
}

/* The lock is held. */
static handler *await_due_handler(hsa_signal_value_t *value)
{
    for (;; pthread_cond_wait(&handler_may_be_due, &lock)) {
        for (handler *each = TAILQ_FIRST(&handlers); each; each = TAILQ_NEXT(each, link)) {
            *value = hsa_signal_load_relaxed(each->signal);
            if (holds(*value, each->condition, each->bound))
                return each;
        }
    }
}

static void *call_handlers(void *unused)
{
    pthread_mutex_lock(&lock);
    for (;;) {
        hsa_signal_value_t value;
        handler *due = await_due_handler(&value);
        TAILQ_REMOVE(&handlers, due, link);
        pthread_mutex_unlock(&lock);
        const bool again = due->call(value, due->argument);
        pthread_mutex_lock(&lock);
        if (again) {
            TAILQ_INSERT_TAIL(&handlers, due, link);
        } else {
            state_of(due->signal)->handler_count--;
            free(due);
        }
    }
    return NULL;
}

static void start_calling_handlers(void)
{
    pthread_detach(start_thread(call_handlers, NULL));
}

hsa_status_t hsa_amd_signal_async_handler(hsa_signal_t signal, hsa_signal_condition_t condition,
                                          hsa_signal_value_t bound, hsa_amd_signal_handler call,
                                          void *argument)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, start_calling_handlers);
    handler *added = allocate(sizeof *added);
    *added = (handler){signal, condition, bound, call, .argument = argument};
    pthread_mutex_lock(&lock);
    TAILQ_INSERT_TAIL(&handlers, added, link);
    state_of(signal)->handler_count++;
    pthread_cond_signal(&handler_may_be_due);
    pthread_mutex_unlock(&lock);
    return HSA_STATUS_SUCCESS;
}
