#include "system.h"

#include <stdlib.h>

enum {
    YIELDS_BEFORE_SLEEP = 200
};

#ifdef _WIN32
#include <malloc.h>

uint64_t gpuscope_nanoseconds(void)
{
    LARGE_INTEGER ticks, rate;
    QueryPerformanceCounter(&ticks);
    QueryPerformanceFrequency(&rate);
    return (uint64_t)((double)ticks.QuadPart * 1e9 / (double)rate.QuadPart);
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

bool gpuscope_on_fork(void (*in_child)(void))
{
    (void)in_child;
    return true;
}

void gpuscope_disown_file(FILE *file)
{
    (void)file;
}

long gpuscope_process_id(void)
{
    return (long)GetCurrentProcessId();
}

#else
#include <dlfcn.h>
#include <fcntl.h>
#include <sched.h>
#include <time.h>
#include <unistd.h>

uint64_t gpuscope_nanoseconds(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (uint64_t)now.tv_sec * 1000000000U + (uint64_t)now.tv_nsec;
}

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

bool gpuscope_on_fork(void (*in_child)(void))
{
    /* The C library drops the hook when this library is unloaded. */
    return pthread_atfork(NULL, NULL, in_child) == 0;
}

void gpuscope_disown_file(FILE *file)
{
    const int nowhere = open("/dev/null", O_WRONLY);
    if (nowhere >= 0) {
        dup2(nowhere, fileno(file));
        close(nowhere);
    }
}

long gpuscope_process_id(void)
{
    return (long)getpid();
}
#endif
