#include "verdict.h"

#include <dirent.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "findings.h"
#include "text.h"

/* What the ledgers that have been read add up to. */
typedef struct {
    const options *chosen;
    child ended;
    findings found;
    uint64_t calls;
    size_t processes;
} inquiry;

static void begin_note(const ledger *book)
{
    (void)fputs("gpuscope-check: note: ", stderr);
    text_write_plain(stderr, book->program);
    (void)fprintf(stderr, " (process %" PRId32 ") ", book->process);
}

/* What a process holds is a leak only if it had the chance to release it. NULL if it had. */
static const char *excuse_for_leaks(const ledger *book, bool running, child ended)
{
    if (running)
        return "is still running";
    if (book->was_reentered)
        return "called the runtime under a signal handler that had interrupted the checker";
    if (book->process == ended.process)
        return WIFSIGNALED(ended.status) ? "was killed" : NULL;
    return book->reached_exit ? NULL : "was killed, or left by _exit or exec";
}

static void note_the_unfollowed(const ledger *book)
{
    if (*book->unfollowed_maker) {
        begin_note(book);
        (void)fputs("fetched ", stderr);
        text_write_plain(stderr, book->unfollowed_maker);
        (void)fputs(": what that makes is not checked\n", stderr);
    }
    if (*book->unfollowed_user && book->frees_held_back) {
        begin_note(book);
        (void)fputs("had frees held back, and not all the memory that ", stderr);
        text_write_plain(stderr, book->unfollowed_user);
        (void)fputs(" uses can be followed.\nA use after such a free would go unseen, and not fail: try "
                    "--quarantine=0 too.\n",
                    stderr);
    }
}

static void read_tallies(inquiry *state, const ledger *book, bool running)
{
    const char *excuse = excuse_for_leaks(book, running, state->ended);
    uint64_t held = 0;
    uint64_t maybe_released = 0;
    for (tally_id id = 1; id <= book->last_tally && id < LEDGER_TALLIES; id++) {
        const ledger_tally *tally = &book->tallies[id];
        bool is_leak = tally->what.problem == PROBLEM_LEAK;
        /* The HIP calls of its exit handlers passed for the runtime's own, and went unseen. */
        if (is_leak && book->exited_in_call && is_hip_kind(tally->what.kind)) {
            maybe_released += tally->count;
            continue;
        }
        held += is_leak ? tally->count : 0;
        if (tally->count && !(is_leak && excuse))
            findings_add(&state->found, book, tally, state->chosen);
    }
    if (maybe_released) {
        begin_note(book);
        (void)fprintf(stderr,
                      "exited inside a call of the runtime: its HIP objects (%" PRIu64
                      ") are not counted as leaked\n",
                      maybe_released);
    }
    if (excuse && (held || running)) {
        begin_note(book);
        (void)fprintf(stderr, "%s: what it holds (%" PRIu64 ") is not counted as leaked\n", excuse, held);
    } else if (held && !book->reached_exit) {
        begin_note(book);
        (void)fputs("left by _exit or exec, so no destructor released anything\n", stderr);
    }
    if (held && !excuse && book->loader_shut_down) {
        begin_note(book);
        (void)fputs("had its ICD loader shut down, which refuses any later release\n", stderr);
    }
    note_the_unfollowed(book);
    state->calls += book->calls;
    state->processes++;
}

static bool read_ledger(inquiry *state, int file)
{
    struct stat status;
    if (file < 0 || fstat(file, &status) != 0)
        return false;
    /* Its process has only just begun. */
    if (status.st_size == 0)
        return true;
    bool running = flock(file, LOCK_SH | LOCK_NB) != 0;
    ledger *book = status.st_size == sizeof *book ? mmap(NULL, sizeof *book, PROT_READ, MAP_SHARED, file, 0)
                                                  : MAP_FAILED;
    if (book == MAP_FAILED)
        return false;
    uint32_t version = book->version;
    if (version == LEDGER_VERSION)
        read_tallies(state, book, running);
    munmap(book, sizeof *book);
    return version == LEDGER_VERSION || version == 0;
}

static bool read_ledgers(inquiry *state, const char *directory)
{
    DIR *listing = opendir(directory);
    if (!listing)
        return false;
    bool complete = true;
    for (const struct dirent *entry; (entry = readdir(listing));) {
        if (entry->d_name[0] == '.')
            continue;
        int file = openat(dirfd(listing), entry->d_name, O_RDONLY | O_CLOEXEC);
        complete &= read_ledger(state, file);
        if (file >= 0)
            close(file);
    }
    closedir(listing);
    return complete;
}

static void print_summary(const inquiry *state, findings_total total)
{
    if (total.shown)
        (void)fprintf(stderr, "gpuscope-check: %zu finding%s", total.shown, total.shown == 1 ? "" : "s");
    else
        (void)fputs("gpuscope-check: no findings", stderr);
    (void)fprintf(stderr, " in %" PRIu64 " call%s", state->calls, state->calls == 1 ? "" : "s");
    if (state->processes > 1)
        (void)fprintf(stderr, " of %zu processes", state->processes);
    if (total.ignored)
        (void)fprintf(stderr, " (%zu ignored)", total.ignored);
    (void)fputc('\n', stderr);
}

verdict verdict_reach(const char *directory, child ended, const options *chosen)
{
    inquiry state = {.chosen = chosen, .ended = ended};
    bool complete = read_ledgers(&state, directory);
    findings_total total = findings_print(&state.found);
    if (WIFSIGNALED(ended.status))
        (void)fprintf(stderr, "gpuscope-check: the program was killed by signal %d (%s)\n",
                      WTERMSIG(ended.status), strsignal(WTERMSIG(ended.status)));
    if (total.shown || total.ignored)
        print_summary(&state, total);
    if (!complete)
        (void)fputs("gpuscope-check: the layer's records were removed, or come from another version\n",
                    stderr);
    if (total.shown)
        return VERDICT_FINDINGS;
    if (!complete)
        return VERDICT_UNREADABLE;
    if (state.calls)
        return VERDICT_CLEAN;
    (void)fputs(state.processes
                    ? "gpuscope-check: nothing was checked: the layer attached, but saw no call\n"
                    : "gpuscope-check: nothing was checked: the layer did not attach. The "
                      "program made no call that the\n"
                      "checker follows, or its calls went past it. OpenCL needs an ICD loader that supports\n"
                      "OPENCL_LAYERS. HIP needs AMD's runtime, behind the checker's library in LD_PRELOAD.\n",
                stderr);
    return VERDICT_NO_CALLS;
}
