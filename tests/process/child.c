#include "child.h"

#include <stdio.h>
#include <sys/wait.h>
#include <unistd.h>

int in_child(int (*body)(void), unsigned seconds)
{
    fflush(stdout);
    const pid_t child = fork();
    if (child == 0) {
        alarm(seconds);
        const int status = body();
        fflush(stdout);
        _exit(status);
    }
    int status;
    if (child < 0 || waitpid(child, &status, 0) != child)
        return -1;
    return WIFEXITED(status) ? WEXITSTATUS(status) : CHILD_KILLED + WTERMSIG(status);
}

void fail_child(const char *file, int line, const char *text)
{
    printf("# %s:%d: not so: %s\n", file, line, text);
    fflush(stdout);
    _exit(1);
}
