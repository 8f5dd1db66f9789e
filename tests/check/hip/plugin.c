/* It is linked with HIP, though the program that opens it is not. */
#include <hip/hip_runtime_api.h>
#include <pthread.h>
#include <stdbool.h>

void run_plugin(bool leaks)
{
    hipEvent_t event = NULL;
    if (hipEventCreate(&event) == hipSuccess && !leaks)
        (void)hipEventDestroy(event);
}

static pthread_t worker;
static pthread_barrier_t meeting;
static bool has_worker;

/* Its first call comes before the unload, since a later ROCm needs the linker's lock in a thread's first. */
static void *work(void *unused)
{
    hipEvent_t event = NULL;
    (void)hipEventCreate(&event);
    pthread_barrier_wait(&meeting);
    pthread_barrier_wait(&meeting);
    (void)hipEventDestroy(event);
    return unused;
}

void start_worker(void)
{
    has_worker =
        pthread_barrier_init(&meeting, NULL, 2) == 0 && pthread_create(&worker, NULL, work, NULL) == 0;
    if (has_worker)
        pthread_barrier_wait(&meeting);
}

/* This runs under the dynamic linker's lock. */
__attribute__((destructor)) static void stop_worker(void)
{
    if (!has_worker)
        return;
    pthread_barrier_wait(&meeting);
    pthread_join(worker, NULL);
}
