#include "process.h"
#include "backend.h"
#include "table.h"

#include <signal.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

void open_or_skip(void)
{
    if (!open_backend()) {
        absent(backend.name, "no device");
        exit(EXIT_SKIPPED);
    }
    if (!backend.enter)
        return;
    begin_row("devices");
    cell("Type", "%s", backend.is_gpu ? "GPU" : "CPU");
    cell("Device", "%s", backend.device);
    end_row();
}

static _Noreturn void be_child(void (*work)(void *data), void *data)
{
    /* A time limit ends only the parent. */
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    open_or_skip();
    work(data);
    close_backend();
    /* The doubles look for leaks at exit. Real drivers and peers would only spend time there. */
    if (backend.is_double)
        exit(EXIT_SUCCESS);
    _Exit(EXIT_SUCCESS);
}

bool run_apart(void (*work)(void *data), void *data)
{
    fflush(stdout);
    const pid_t child = fork();
    if (child == 0)
        be_child(work, data);
    int status;
    if (child < 0 || waitpid(child, &status, 0) != child)
        die("cannot start a process");
    if (WIFEXITED(status) && WEXITSTATUS(status) == EXIT_SKIPPED)
        exit(EXIT_SKIPPED);
    return status == 0;
}

void *shared_memory(size_t size)
{
    void *memory = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    return need(memory == MAP_FAILED ? NULL : memory);
}
