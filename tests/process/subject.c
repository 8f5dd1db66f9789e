/* The program that leaks.sh puts under a leak checker. Its arguments are steps within one root:
 *
 *   workload    see workload.h
 *   kernel      compiles or loads a kernel, and runs it
 *   leak        leaks a buffer, SVM and a module, and prints which of them the device has
 *   abandon     leaves the root alive
 *   vanish      skips the destructors at the end, where the doubles and some drivers free all that is left
 *
 * Without a device it takes no step, and exits with 77. */
#include "runtime.h"
#include "workload.h"

#include <pthread.h>
#include <string.h>
#include <unistd.h>

enum {
    NO_DEVICE = 77
};

static char **steps;
static int exit_status;

static bool wants(const char *step)
{
    for (char **at = steps; *at; at++) {
        if (strcmp(*at, step) == 0)
            return true;
    }
    return false;
}

static int use_device(gpuscope_arena *root, void *queue)
{
    if (wants("kernel"))
        run_kernel(root, queue);
    if (wants("leak")) {
        puts(leak_buffer(root, queue) ? "buffer" : "");
        puts(leak_svm(root, queue) ? "svm" : "");
        puts(leak_module(root, queue) ? "module" : "");
    }
    if (wants("workload") && !run_workload(root, queue, MOST_RECORDS))
        return 1;
    if (wants("abandon"))
        return 0;
    return arena_end(root) != (wants("workload") ? GPUSCOPE_USER_ERROR : GPUSCOPE_OK);
}

static void *take_steps(void *unused)
{
    gpuscope_arena *root = arena_begin(NULL);
    void *queue = open_queue(root);
    if (queue)
        exit_status = use_device(root, queue);
    else
        exit_status = arena_end(root) == GPUSCOPE_NO_DEVICE ? NO_DEVICE : 1;
    return unused;
}

int main(int argc, char **argv)
{
    steps = argv + 1;
    if (wants("workload") + wants("kernel") + wants("leak") + wants("abandon") + wants("vanish") !=
        argc - 1) {
        fputs("subject: a step is unknown, or given twice\n", stderr);
        return 2;
    }
    /* On a thread that ends, so that no stale pointer on its stack hides a leak. */
    pthread_t thread;
    if (pthread_create(&thread, NULL, take_steps, NULL) != 0 || pthread_join(thread, NULL) != 0)
        return 1;
    fflush(stdout);
    if (wants("vanish"))
        _exit(exit_status);
    return exit_status;
}
