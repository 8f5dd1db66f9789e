#define _GNU_SOURCE /* NOLINT(bugprone-reserved-identifier): for syscall and dl_iterate_phdr */
#include "system.h"

#include <stdlib.h>

enum {
    YIELDS_BEFORE_SLEEP = 200
};

#ifdef _WIN32
#define WIN32_LEAN_AND_MEAN
#include <malloc.h>
#include <windows.h>

uintptr_t gpuscope_number_thread(void)
{
    return GetCurrentThreadId();
}

uint64_t gpuscope_nanoseconds(void)
{
    LARGE_INTEGER ticks, rate;
    QueryPerformanceCounter(&ticks);
    QueryPerformanceFrequency(&rate);
    return (uint64_t)((double)ticks.QuadPart * 1e9 / (double)rate.QuadPart);
}

uint64_t gpuscope_milliseconds(void)
{
    return GetTickCount64();
}

bool gpuscope_prepare_barriers(void)
{
    return true;
}

void gpuscope_barrier_on_all_threads(void)
{
    FlushProcessWriteBuffers();
}

void gpuscope_pause(unsigned *rounds)
{
    Sleep(++*rounds < YIELDS_BEFORE_SLEEP ? 0 : 1);
}

void *gpuscope_aligned_alloc(size_t alignment, size_t size)
{
    return _aligned_malloc(size, alignment);
}

void gpuscope_aligned_free(void *memory)
{
    _aligned_free(memory);
}

gpuscope_symbol *gpuscope_load_symbol(const char *library, const char *name)
{
    HMODULE module = LoadLibraryExA(library, NULL, LOAD_LIBRARY_SEARCH_DEFAULT_DIRS);
    return module ? (gpuscope_symbol *)GetProcAddress(module, name) : NULL;
}

gpuscope_symbol *gpuscope_find_symbol(const char *name)
{
    return (gpuscope_symbol *)GetProcAddress(GetModuleHandleA(NULL), name);
}

bool gpuscope_on_fork(void (*in_child)(void))
{
    (void)in_child;
    return true;
}

struct gpuscope_alarm {
    HANDLE timer;
    char line[ALARM_LINE_SIZE];
    bool rang;
};

static void CALLBACK ring(void *argument, BOOLEAN timed_out)
{
    gpuscope_alarm *alarm = argument;
    alarm->rang = timed_out;
    fputs(alarm->line, stderr);
}

gpuscope_alarm *gpuscope_start_alarm(const char *line, unsigned seconds)
{
    gpuscope_alarm *alarm = calloc(1, sizeof *alarm);
    if (alarm && (snprintf(alarm->line, sizeof alarm->line, "%s", line),
                  CreateTimerQueueTimer(&alarm->timer, NULL, ring, alarm, seconds * 1000, 0, 0)))
        return alarm;
    free(alarm);
    return NULL;
}

bool gpuscope_stop_alarm(gpuscope_alarm *alarm)
{
    DeleteTimerQueueTimer(NULL, alarm->timer, INVALID_HANDLE_VALUE);
    const bool rang = alarm->rang;
    free(alarm);
    return rang;
}

#else
#include <dlfcn.h>
#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <time.h>

_Thread_local uintptr_t gpuscope_thread_number;

uintptr_t gpuscope_number_thread(void)
{
    static _Atomic uintptr_t last;
    return gpuscope_thread_number = ++last;
}

uint64_t gpuscope_nanoseconds(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (uint64_t)now.tv_sec * 1000000000U + (uint64_t)now.tv_nsec;
}

#ifdef __linux__
#include <link.h>
#include <linux/membarrier.h>
#include <sys/syscall.h>
#include <unistd.h>

uint64_t gpuscope_milliseconds(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC_COARSE, &now);
    return (uint64_t)now.tv_sec * 1000U + (uint64_t)now.tv_nsec / 1000000U;
}

/* The program comes first, and its segments are in the order of their addresses. */
static int find_constants(struct dl_phdr_info *program, size_t size, void *data)
{
    gpuscope_span *span = data;
    (void)size;
    for (size_t i = 0; i < program->dlpi_phnum; i++) {
        const ElfW(Phdr) *segment = &program->dlpi_phdr[i];
        const uintptr_t start = program->dlpi_addr + segment->p_vaddr;
        if (segment->p_type != PT_LOAD)
            continue;
        if (segment->p_flags & PF_W)
            break;
        span->start = span->size ? span->start : start;
        span->size = start + segment->p_memsz - span->start;
    }
    return 1;
}

gpuscope_span gpuscope_constant_span(void)
{
    gpuscope_span span = {0};
    dl_iterate_phdr(find_constants, &span);
    return span;
}

bool gpuscope_prepare_barriers(void)
{
    return syscall(SYS_membarrier, MEMBARRIER_CMD_REGISTER_PRIVATE_EXPEDITED, 0, 0) == 0;
}

void gpuscope_barrier_on_all_threads(void)
{
    /* A sandbox may have forbidden the call since. No store stays unseen across a tick of the scheduler. */
    if (syscall(SYS_membarrier, MEMBARRIER_CMD_PRIVATE_EXPEDITED, 0, 0) != 0)
        nanosleep(&(struct timespec){.tv_nsec = 20000000}, NULL);
}
#else
uint64_t gpuscope_milliseconds(void)
{
    return gpuscope_nanoseconds() / 1000000U;
}

bool gpuscope_prepare_barriers(void)
{
    return false;
}

void gpuscope_barrier_on_all_threads(void)
{
}
#endif

void gpuscope_pause(unsigned *rounds)
{
    if (++*rounds < YIELDS_BEFORE_SLEEP)
        sched_yield();
    else
        nanosleep(&(struct timespec){.tv_nsec = 50000}, NULL);
}

void *gpuscope_aligned_alloc(size_t alignment, size_t size)
{
    void *memory;
    return posix_memalign(&memory, alignment, size) == 0 ? memory : NULL;
}

void gpuscope_aligned_free(void *memory)
{
    free(memory);
}

gpuscope_symbol *gpuscope_load_symbol(const char *library, const char *name)
{
    void *handle = dlopen(library, RTLD_NOW | RTLD_LOCAL | RTLD_NODELETE);
    if (!handle)
        return NULL;
    const union {
        void *object;
        gpuscope_symbol *function;
    } symbol = {dlsym(handle, name)};
    dlclose(handle);
    return symbol.function;
}

gpuscope_symbol *gpuscope_find_symbol(const char *name)
{
    return gpuscope_load_symbol(NULL, name);
}

bool gpuscope_on_fork(void (*in_child)(void))
{
    /* The C library drops the hook when this library is unloaded. */
    return pthread_atfork(NULL, NULL, in_child) == 0;
}

struct gpuscope_alarm {
    pthread_t thread;
    pthread_mutex_t armed;
    struct timespec deadline;
    char line[ALARM_LINE_SIZE];
};

static void *ring(void *argument)
{
    gpuscope_alarm *alarm = argument;
    if (pthread_mutex_timedlock(&alarm->armed, &alarm->deadline) == 0) {
        pthread_mutex_unlock(&alarm->armed);
        return NULL;
    }
    fputs(alarm->line, stderr);
    return alarm;
}

gpuscope_alarm *gpuscope_start_alarm(const char *line, unsigned seconds)
{
    gpuscope_alarm *alarm = malloc(sizeof *alarm);
    if (!alarm)
        return NULL;
    *alarm = (gpuscope_alarm){.armed = PTHREAD_MUTEX_INITIALIZER};
    snprintf(alarm->line, sizeof alarm->line, "%s", line);
    clock_gettime(CLOCK_REALTIME, &alarm->deadline);
    alarm->deadline.tv_sec += seconds;
    pthread_mutex_lock(&alarm->armed);
    /* The program's signals are not for this thread. */
    sigset_t all, before;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    const bool started = pthread_create(&alarm->thread, NULL, ring, alarm) == 0;
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    if (started)
        return alarm;
    pthread_mutex_unlock(&alarm->armed);
    free(alarm);
    return NULL;
}

bool gpuscope_stop_alarm(gpuscope_alarm *alarm)
{
    void *rang = NULL;
    pthread_mutex_unlock(&alarm->armed);
    pthread_join(alarm->thread, &rang);
    free(alarm);
    return rang != NULL;
}
#endif

#ifndef __linux__
gpuscope_span gpuscope_constant_span(void)
{
    return (gpuscope_span){0};
}
#endif
