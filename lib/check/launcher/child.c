#include "child.h"

#include <errno.h>
#include <signal.h>
#include <spawn.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

static int spawn(pid_t *process, char **command, const sigset_t *mask)
{
    posix_spawnattr_t attributes;
    posix_spawnattr_init(&attributes);
    posix_spawnattr_setsigmask(&attributes, mask);
    posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSIGMASK);
    int error = posix_spawnp(process, command[0], NULL, &attributes, command, environ);
    posix_spawnattr_destroy(&attributes);
    return error;
}

/* The terminal sends these to the whole process group, so the child has its own. */
static bool is_from_keyboard(const siginfo_t *received)
{
    return received->si_code == SI_KERNEL && (received->si_signo == SIGINT || received->si_signo == SIGQUIT);
}

bool child_run(char **command, child *ended)
{
    static const int signals[] = {SIGCHLD, SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGUSR1, SIGUSR2, SIGALRM};
    sigset_t awaited;
    sigset_t original;
    sigemptyset(&awaited);
    for (size_t i = 0; i < sizeof signals / sizeof *signals; i++)
        sigaddset(&awaited, signals[i]);
    /* If it were ignored, the child's status would be thrown away. */
    (void)signal(SIGCHLD, SIG_DFL);
    sigprocmask(SIG_BLOCK, &awaited, &original);

    errno = spawn(&ended->process, command, &original);
    if (errno)
        return false;
    /* A closed pipe on standard error must not change the exit status. */
    (void)signal(SIGPIPE, SIG_IGN);
    while (waitpid(ended->process, &ended->status, WNOHANG) == 0) {
        siginfo_t received;
        if (sigwaitinfo(&awaited, &received) > 0 && received.si_signo != SIGCHLD &&
            !is_from_keyboard(&received))
            kill(ended->process, received.si_signo);
    }
    return true;
}

void child_imitate(child ended)
{
    if (!WIFSIGNALED(ended.status))
        exit(WEXITSTATUS(ended.status));
    int number = WTERMSIG(ended.status);
    /* The launcher's core would replace the program's. */
    prctl(PR_SET_DUMPABLE, 0);
    sigset_t only;
    sigemptyset(&only);
    sigaddset(&only, number);
    (void)signal(number, SIG_DFL);
    sigprocmask(SIG_UNBLOCK, &only, NULL);
    (void)raise(number);
    exit(128 + number);
}
