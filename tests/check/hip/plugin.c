/* It is linked with HIP, though the program that opens it is not. */
#include <hip/hip_runtime_api.h>
#include <pthread.h>
#include <semaphore.h>
#include <stdbool.h>

void run_plugin(bool leaks)
{
    hipEvent_t event = NULL;
    if (hipEventCreate(&event) == hipSuccess && !leaks)
        (void)hipEventDestroy(event);
}

static pthread_t worker;
static sem_t unloading;
static hipEvent_t workers_event;

static void *work(void *unused)
{
    if (sem_wait(&unloading) == 0)
        (void)hipEventDestroy(workers_event);
    return unused;
}

void start_worker(void)
{
    if (hipEventCreate(&workers_event) == hipSuccess && sem_init(&unloading, 0, 0) == 0)
        pthread_create(&worker, NULL, work, NULL);
}

/* This runs under the dynamic linker's lock. */
__attribute__((destructor)) static void stop_worker(void)
{
    if (workers_event && sem_post(&unloading) == 0)
        pthread_join(worker, NULL);
}
