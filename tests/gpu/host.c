/* What the simulation needs of the host. */
#include "gpu.h"

#include <signal.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

enum {
    CACHE_LINE = 64
};

void stop(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    char text[512];
    vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    fprintf(stderr, "simulated GPU: %s\n", text);
    abort();
}

void *allocate(size_t size)
{
    void *memory = NULL;
    if (posix_memalign(&memory, CACHE_LINE, size) != 0)
        stop("the host has no %zu bytes left", size);
    return memset(memory, 0, size);
}

pthread_t start_thread(void *(*body)(void *), void *argument)
{
    /* The program's signals are not for the device. */
    sigset_t blocked, before;
    sigfillset(&blocked);
    sigdelset(&blocked, SIGSEGV);
    pthread_sigmask(SIG_SETMASK, &blocked, &before);
    pthread_t thread;
    if (pthread_create(&thread, NULL, body, argument) != 0)
        stop("cannot start a thread");
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    return thread;
}

uint64_t nanoseconds(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (uint64_t)now.tv_sec * 1000000000 + (uint64_t)now.tv_nsec;
}
