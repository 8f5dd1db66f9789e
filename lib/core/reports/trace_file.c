#include "trace_file.h"
#include "base/lock.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#define TERMINATOR "\n]\n"

enum {
    PATH_SIZE = 4096
};

static FILE *file;
static bool is_regular;
static atomic_bool has_events;
/* These outlast the last root, so that the next one goes on where it stopped, from any working directory. */
static char given_name[PATH_SIZE], path[PATH_SIZE];
static off_t closed_size; /* 0 until the file has been closed, and -1 if it has no size */

#ifdef _WIN32
#include <share.h>
#include <windows.h>

#define flockfile _lock_file
#define funlockfile _unlock_file
#define give_up(descriptor) ((void)0)
#define disown(descriptor) ((void)0)
#define block_sigpipe() ((void)0)
#define unblock_sigpipe() ((void)0)

static bool resolve(const char *name)
{
    return _fullpath(path, name, sizeof path);
}

/* Returns a descriptor or -1. The file is this process's unless `*in_use`. */
static int claim(bool *in_use)
{
    const int descriptor = _sopen(path, O_WRONLY | O_CREAT | O_BINARY | O_NOINHERIT, _SH_DENYWR, 0666);
    *in_use = descriptor < 0 && GetLastError() == ERROR_SHARING_VIOLATION;
    return descriptor;
}

#else
#include <signal.h>
#include <sys/file.h>

/* A child that has not yet closed its copy of the descriptor would keep the claim. */
#define give_up(descriptor) flock(descriptor, LOCK_UN)

static bool resolve(const char *name)
{
    char folder[PATH_SIZE] = "";
    if (*name != '/' && !getcwd(folder, sizeof folder))
        return false;
    errno = ENAMETOOLONG;
    return snprintf(path, sizeof path, "%s%s%s", folder, *folder ? "/" : "", name) < PATH_SIZE;
}

static int claim(bool *in_use)
{
    /* Only the first root waits for a named pipe's reader, who may leave for good when that root ends. */
    const int descriptor = open(path, O_WRONLY | O_CREAT | O_CLOEXEC | (closed_size ? O_NONBLOCK : 0), 0666);
    *in_use = descriptor >= 0 && flock(descriptor, LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK;
    if (descriptor >= 0)
        fcntl(descriptor, F_SETFL, 0);
    return descriptor;
}

/* Keeps what the parent had buffered from being written again at the child's exit. */
static void disown(int descriptor)
{
    const int nowhere = open("/dev/null", O_WRONLY);
    if (nowhere >= 0) {
        dup2(nowhere, descriptor);
        close(nowhere);
    }
}

/* The signal's action is the program's, so it is blocked on this thread, and taken unless the program had it
 * pending. */
static atomic_bool was_blocked, was_pending; /* of the thread that has the stream */

static sigset_t only_sigpipe(void)
{
    sigset_t set;
    sigemptyset(&set);
    sigaddset(&set, SIGPIPE);
    return set;
}

static void block_sigpipe(void)
{
    if (is_regular)
        return;
    sigset_t only = only_sigpipe(), set;
    pthread_sigmask(SIG_BLOCK, &only, &set);
    was_blocked = sigismember(&set, SIGPIPE);
    was_pending = was_blocked && sigpending(&set) == 0 && sigismember(&set, SIGPIPE);
}

static void unblock_sigpipe(void)
{
    if (is_regular)
        return;
    const sigset_t only = only_sigpipe();
    if (!was_pending)
        sigtimedwait(&only, NULL, &(struct timespec){0});
    if (!was_blocked)
        pthread_sigmask(SIG_UNBLOCK, &only, NULL);
}
#endif

FILE *gpuscope_begin_event(void)
{
    ASSERT_UNLOCKED();
    /* The stream's own lock keeps events whole. Only a thread that has one to write waits for it. */
    flockfile(file);
    block_sigpipe();
    fputs(atomic_exchange(&has_events, true) ? ",\n" : "\n", file);
    return file;
}

void gpuscope_end_event(void)
{
    fflush(file);
    unblock_sigpipe();
    funlockfile(file);
}

/* Leaves `file` NULL if it fails. Returns whether that is because the file is another process's. */
static bool open_path(void)
{
    bool in_use;
    struct stat facts = {.st_mode = S_IFREG};
    const int descriptor = claim(&in_use);
    const bool opened = descriptor >= 0 && fstat(descriptor, &facts) == 0;
    is_regular = S_ISREG(facts.st_mode);
    const bool goes_on = is_regular && closed_size > 0 && facts.st_size > 0;
    if (in_use || (goes_on && facts.st_size != closed_size)) {
        in_use = true;
        errno = EBUSY;
    } else if (opened) {
        const off_t start = goes_on ? closed_size - (off_t)strlen(TERMINATOR) : 0;
        has_events = start > 1;
        if (!is_regular || (ftruncate(descriptor, start) == 0 && lseek(descriptor, start, SEEK_SET) == start))
            file = fdopen(descriptor, "wb");
    }
    if (file && !goes_on) {
        block_sigpipe();
        fputc('[', file);
        fflush(file);
        unblock_sigpipe();
    }
    if (!file && descriptor >= 0)
        close(descriptor);
    return in_use;
}

bool gpuscope_open_trace_file(const char *name)
{
    const bool is_known = strcmp(name, given_name) == 0;
    closed_size = is_known ? closed_size : 0;
    const bool resolved = is_known || resolve(name);
    snprintf(given_name, sizeof given_name, "%s", resolved ? name : "");
    if (resolved && open_path() && is_regular) {
        const size_t length = strlen(path);
        closed_size = 0;
        if ((size_t)snprintf(path + length, sizeof path - length, ".%ld", (long)getpid()) <
            sizeof path - length)
            open_path();
    }
    if (!file)
        fprintf(stderr, "gpuscope: GPUSCOPE_TRACE: cannot write %s: %s\n", resolved ? path : name,
                strerror(errno));
    return file;
}

static void close_array(void)
{
    FILE *closing = file;
    block_sigpipe();
    fputs(TERMINATOR, closing);
    const bool incomplete = fflush(closing) != 0 || ferror(closing);
    closed_size = incomplete ? -1 : lseek(fileno(closing), 0, SEEK_CUR);
    give_up(fileno(closing));
    file = NULL;
    if (fclose(closing) != 0 || incomplete)
        fputs("gpuscope: GPUSCOPE_TRACE: the trace could not be written in full\n", stderr);
    unblock_sigpipe();
}

void gpuscope_close_trace_file(bool forked)
{
    if (file && forked)
        disown(fileno(file));
    else if (file)
        close_array();
    file = NULL;
}
