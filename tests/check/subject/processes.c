/* The ways that a process can end, multiply, and go on for long. */
#include "subject.h"

#include <dlfcn.h>
#include <malloc.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

SCENARIO(library_destructor)
{
    void *library = dlopen(getenv("KEEPER_LIBRARY"), RTLD_NOW);
    EXPECT(library != NULL);
    cl_mem *kept = dlsym(library, "kept_buffer");
    cl_mem buffer = new_buffer();
    if (!broken)
        *kept = buffer;
}

SCENARIO(sudden_exit)
{
    if (broken)
        new_buffer();
    OK(clReleaseCommandQueue(queue));
    OK(clReleaseContext(context));
    _exit(EXIT_SUCCESS);
}

SCENARIO(crash)
{
    cl_mem buffer = new_buffer();
    OK(clReleaseMemObject(buffer));
    if (broken)
        clReleaseMemObject(buffer);
    (void)raise(SIGKILL);
}

static void exit_at_signal(int number)
{
    (void)number;
    exit(EXIT_SUCCESS); /* NOLINT(bugprone-signal-handler): many programs do so */
}

static void exit_by_signal_soon(void)
{
    EXPECT(signal(SIGALRM, exit_at_signal) != SIG_ERR);
    ualarm(20000, 0);
}

/* The driver does next to nothing in these calls, so the signal often comes inside the checker. */
SCENARIO(signal_among_calls)
{
    cl_mem buffer = new_buffer();
    exit_by_signal_soon();
    for (size_t size;;)
        OK(clGetMemObjectInfo(buffer, CL_MEM_SIZE, sizeof size, &size, NULL));
}

SCENARIO(signal_among_retains)
{
    cl_mem buffer = new_buffer();
    for (exit_by_signal_soon();; OK(clReleaseMemObject(buffer)))
        OK(clRetainMemObject(buffer));
}

/* The checker reads the wait list under its lock, which the exit handler's calls take again. */
SCENARIO(signal_under_the_lock)
{
    const cl_event *unreadable = mmap(NULL, BYTES, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    EXPECT(unreadable != MAP_FAILED && atexit(tear_down) == 0 && signal(SIGSEGV, exit_at_signal) != SIG_ERR);
    if (broken)
        new_buffer();
    clWaitForEvents(1, unreadable);
    abort();
}

static volatile sig_atomic_t signals_handled;

/* The checker looks it up as it does a free. An interrupted free would hold the C library's own lock. */
static void unmap_in_vain(int number)
{
    munmap((void *)1, 100000);
    if (number)
        signals_handled++;
}

SCENARIO(signal_among_frees)
{
    static char seen_by_device[BYTES];
    cl_mem buffer = new_buffer();
    OK(clEnqueueWriteBuffer(queue, buffer, CL_FALSE, 0, BYTES, seen_by_device, 0, NULL, NULL));
    OK(clFinish(queue));
    EXPECT(sigaction(SIGALRM, &(struct sigaction){.sa_handler = unmap_in_vain}, NULL) == 0);
    ualarm(200, 200);
    while (signals_handled < 1000)
        unmap_in_vain(0);
    ualarm(0, 0);
    OK(clReleaseMemObject(buffer));
}

SCENARIO(signal_in_a_wait)
{
    cl_event unset = clCreateUserEvent(context, NULL);
    exit_by_signal_soon();
    clWaitForEvents(1, &unset);
}

SCENARIO(forks)
{
    cl_mem buffer = new_buffer();
    pid_t child = fork();
    if (child == 0) {
        cl_event event = clCreateUserEvent(context, NULL);
        if (!broken)
            OK(clReleaseEvent(event));
        exit(EXIT_SUCCESS);
    }
    EXPECT(waitpid(child, NULL, 0) == child);
    OK(clReleaseMemObject(buffer));
}

static bool finishes_before_forks;

static void finish_before_fork(void)
{
    if (finishes_before_forks)
        OK(clFinish(queue));
}

/* Before the checker's own handlers, so that it runs under them. */
__attribute__((constructor)) static void watch_forks(void)
{
    EXPECT(pthread_atfork(finish_before_fork, NULL, NULL) == 0);
}

SCENARIO(call_in_a_fork_handler)
{
    finishes_before_forks = true;
    const pid_t child = fork();
    if (child == 0)
        _exit(EXIT_SUCCESS);
    EXPECT(waitpid(child, NULL, 0) == child);
    if (broken)
        new_buffer();
}

/* Says so on standard output, then holds its context until standard input ends. */
SCENARIO(lingers)
{
    EXPECT(puts("ready") >= 0 && fflush(stdout) == 0);
    while (getchar() != EOF)
        continue;
}

enum {
    CALLS_IN_CHURN = 10
};

static void churn(cl_command_queue target, int rounds)
{
    for (int i = 0; i < rounds; i++) {
        void *svm = new_svm();
        cl_mem buffer = new_buffer();
        cl_event event;
        /* Not a fill, whose pattern PoCL 6.0 never frees. */
        OK(clEnqueueSVMMemcpy(target, CL_FALSE, svm, &i, sizeof i, 0, NULL, &event));
        OK(clRetainMemObject(buffer));
        OK(clReleaseMemObject(buffer));
        OK(clReleaseMemObject(buffer));
        wait_and_release(event);
        clSVMFree(context, svm);
    }
}

static void *churn_on_own_queue(void *unused)
{
    cl_command_queue own = new_queue(0);
    churn(own, 500);
    OK(clReleaseCommandQueue(own));
    return unused;
}

SCENARIO(threads)
{
    churn(queue, 1);
    pthread_t threads[4];
    for (size_t i = 0; i < 4; i++)
        EXPECT(pthread_create(&threads[i], NULL, churn_on_own_queue, NULL) == 0);
    for (size_t i = 0; i < 4; i++)
        EXPECT(pthread_join(threads[i], NULL) == 0);
}

static long resident_kibibytes(void)
{
    char line[128];
    FILE *file = fopen("/proc/self/statm", "r");
    EXPECT(file && fgets(line, sizeof line, file) && fclose(file) == 0);
    return strtol(strchr(line, ' '), NULL, 10) * (sysconf(_SC_PAGESIZE) >> 10);
}

/* Unlike the resident size, this does not move with the gaps in a driver's own allocator. */
static size_t heap_kibibytes(void)
{
    struct mallinfo2 heap = mallinfo2();
    return (heap.uordblks + heap.hblkhd) >> 10;
}

SCENARIO(million_calls)
{
    for (int i = 0; i < 2; i++) {
        churn(queue, 1000000 / CALLS_IN_CHURN);
        EXPECT(printf("%zu KiB on the heap, %ld resident\n", heap_kibibytes(), resident_kibibytes()) > 0);
    }
}
