/* The lock, violations, settings and the check at exit. */
#include "../sim.h"
#include "engine.h"
#include "spy.h"

#include <pthread.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define DEFAULT_CAPACITY ((size_t)64 << 30)

typedef struct {
    list_node node;
    void (*function)(void *);
    _Alignas(max_align_t) char data[];
} callback;

static const engine_state initial_state = {
    .devices = {{.capacity = DEFAULT_CAPACITY}, {.capacity = DEFAULT_CAPACITY}}};

engine_state engine;
unsigned engine_generation = 1;
queue *(*engine_special_queue)(const void *handle);

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static const char *current_call;
static list callbacks;
static bool callbacks_forced;
static size_t violations;
static char last_violation[256];
static long spy_balance;
static pid_t first_process;

const char *engine_lock(const char *call)
{
    pthread_mutex_lock(&lock);
    return current_call = call;
}

static void empty_callbacks(list due, bool call)
{
    while (due.first) {
        callback *next = CONTAINER_OF(due.first, callback, node);
        list_remove(&due, &next->node);
        if (call)
            next->function(next->data);
        free(next);
    }
}

void engine_unlock(const char **call)
{
    (void)call;
    list due = {0};
    if (!engine.delay_destructors || callbacks_forced) {
        due = callbacks;
        callbacks = (list){0};
        callbacks_forced = false;
    }
    pthread_mutex_unlock(&lock);
    empty_callbacks(due, true);
}

void engine_call_later(void (*function)(void *), const void *data, size_t size)
{
    callback *added = engine_allocate(sizeof *added + size);
    added->function = function;
    memcpy(added->data, data, size);
    list_append(&callbacks, &added->node);
}

int engine_enter(const char *call, const void *subject, int usual_error)
{
    engine_run_some();
    return spy_enter(call, subject, usual_error);
}

void engine_violation(const char *format, ...)
{
    size_t length = (size_t)snprintf(last_violation, sizeof last_violation, "%s: ", current_call);
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(last_violation + length, sizeof last_violation - length, format, arguments);
    va_end(arguments);
    violations++;
    if (engine.expect_violations)
        return;
    fprintf(stderr, "sim: violation in %s\n", last_violation);
    abort();
}

void engine_add_live(long change)
{
    spy_balance += change;
    spy_add_live(change);
}

static device_state *device_at(int device)
{
    if (device < 0 || device >= DEVICE_COUNT) {
        fprintf(stderr, "sim: %s: there is no device %d\n", current_call, device);
        abort();
    }
    return &engine.devices[device];
}

void sim_seed(unsigned seed)
{
    ENGINE_LOCKED;
    engine.random = seed * UINT64_C(0x9e3779b97f4a7c15);
}

void sim_forget_polls(void)
{
    ENGINE_LOCKED;
    engine.poll_round++;
}

void sim_run_all(void)
{
    ENGINE_LOCKED;
    engine_run_all();
    callbacks_forced = true;
}

void sim_expect_violations(bool expected)
{
    ENGINE_LOCKED;
    engine.expect_violations = expected;
}

size_t sim_violations(void)
{
    ENGINE_LOCKED;
    return violations;
}

const char *sim_last_violation(void)
{
    return last_violation;
}

size_t sim_live(void)
{
    ENGINE_LOCKED;
    return engine_live_objects();
}

size_t sim_identity(const void *handle)
{
    ENGINE_LOCKED;
    const object *found = engine_find(handle);
    return found && !found->kind->internal ? (size_t)found->number : 0;
}

void sim_allow_leaks(void)
{
    ENGINE_LOCKED;
    engine.allow_leaks = true;
}

size_t sim_live_bytes(int device)
{
    ENGINE_LOCKED;
    return device_at(device)->live_bytes;
}

size_t sim_peak_bytes(int device)
{
    ENGINE_LOCKED;
    return device_at(device)->peak_bytes;
}

void sim_set_capacity(int device, size_t bytes)
{
    ENGINE_LOCKED;
    device_at(device)->capacity = bytes;
}

void sim_lose_device(int device)
{
    ENGINE_LOCKED;
    device_at(device)->lost = true;
}

void sim_fail_next_command(void)
{
    ENGINE_LOCKED;
    engine.fail_next_command = true;
}

void sim_play_hip_release(int release)
{
    ENGINE_LOCKED;
    engine.hip_release = release;
}

void sim_capture_before_wait(void)
{
    ENGINE_LOCKED;
    engine.capture_before_wait = true;
}

void sim_delay_async_frees(unsigned failures)
{
    ENGINE_LOCKED;
    engine.failures_before_async_frees = failures;
}

void sim_reuse_handles(bool reuse)
{
    ENGINE_LOCKED;
    engine.reuse_handles = reuse;
}

bool sim_device_initialised(int device)
{
    ENGINE_LOCKED;
    return device_at(device)->hip_initialised;
}

void sim_delay_destructors(bool delay)
{
    ENGINE_LOCKED;
    engine.delay_destructors = delay;
}

void sim_tolerate_release_under_user_event(bool tolerate)
{
    ENGINE_LOCKED;
    engine.tolerate_release_under_user_event = tolerate;
}

void sim_free_buffers_at_once(bool at_once)
{
    ENGINE_LOCKED;
    engine.free_buffers_at_once = at_once;
}

void sim_double_svm_offsets(bool doubled)
{
    ENGINE_LOCKED;
    engine.double_svm_offsets = doubled;
}

void sim_set_platform_version(int major, int minor)
{
    ENGINE_LOCKED;
    engine.platform_version = 10 * major + minor;
}

void sim_set_platform_version_text(const char *text)
{
    ENGINE_LOCKED;
    engine.platform_version_text = text;
}

void sim_set_platform_name(const char *name)
{
    ENGINE_LOCKED;
    engine.platform_name = name;
}

void sim_set_gpu_name(const char *name)
{
    ENGINE_LOCKED;
    engine.gpu_name = name;
}

void sim_offer_il_extension(bool offered)
{
    ENGINE_LOCKED;
    engine.offer_il_extension = offered;
}

void sim_flush_before_finish(bool flush)
{
    ENGINE_LOCKED;
    engine.flush_before_finish = flush;
}

static void discard_everything(void)
{
    empty_callbacks(callbacks, false);
    callbacks = (list){0};
    engine_discard_ready();
    engine_discard_commands();
    engine_discard_objects();
    engine_discard_storage();
    engine = initial_state;
    engine_generation++;
}

void sim_reset(void)
{
    ENGINE_LOCKED;
    discard_everything();
    engine_add_live(-spy_balance);
    violations = 0;
    last_violation[0] = '\0';
}

static void lock_for_fork(void)
{
    pthread_mutex_lock(&lock);
}

static void unlock_after_fork(void)
{
    pthread_mutex_unlock(&lock);
}

__attribute__((constructor)) static void start(void)
{
    engine = initial_state;
    first_process = getpid();
    pthread_atfork(lock_for_fork, unlock_after_fork, unlock_after_fork);
}

static void exit_with_failure(int status, void *unused)
{
    (void)unused;
    fflush(NULL);
    _exit(status ? status : EXIT_FAILURE);
}

__attribute__((destructor)) static void check_for_leaks(void)
{
    if (getpid() != first_process)
        return;
    ENGINE_LOCKED;
    if (engine_live_objects() && !engine.allow_leaks && !getenv("SIM_ALLOW_LEAKS")) {
        engine_list_live_objects();
        /* Leaving from here would skip the remaining destructors, such as the spy's summary. */
        if (on_exit(exit_with_failure, NULL) != 0)
            exit_with_failure(0, NULL);
    }
    discard_everything();
}
