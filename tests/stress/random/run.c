/* Seeded random programs. The doubles judge lifetimes, order and hangs, and the model judges the rest.
 *
 *   RANDOM_SEED=N      begins with that program
 *   RANDOM_PROGRAMS=N  runs that many
 *   RANDOM_SECONDS=N   goes on for that long
 *   RANDOM_PRINT=1     runs only the first, and prints each call before it is made
 *   RANDOM_SHRINK=1    the same, but without the steps that its failure does not need
 *   RANDOM_CALLS=1     with either, prints the driver's calls too
 *   RANDOM_WITHOUT=a,b leaves out the steps of program.c that have these names */
#include "program.h"

#include <signal.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

enum {
    SECONDS_FOR_A_PROGRAM = 60,
    SECONDS_FOR_A_TRIAL = 3
};

static program_options options;
static char replay_hint[96];

static void name_program_and_die(int signal_number)
{
    (void)!write(STDERR_FILENO, replay_hint, strlen(replay_hint));
    signal(signal_number, SIG_DFL);
    raise(signal_number);
}

static uint64_t setting(const char *name, uint64_t otherwise)
{
    const char *text = getenv(name);
    return text ? strtoull(text, NULL, 10) : otherwise;
}

/* Runs the program in a child process. Returns 0 if it passed, or a number for the signal that killed it and
 * the place of its first failed check. */
static unsigned outcome(void)
{
    FILE *output = tmpfile();
    if (!output)
        return 0;
    fflush(NULL);
    const pid_t child = fork();
    if (child == 0) {
        alarm(SECONDS_FOR_A_TRIAL);
        dup2(fileno(output), STDOUT_FILENO);
        const bool failed = freopen("/dev/null", "w", stderr) && !run_program(&options);
        fflush(stdout);
        _exit(failed);
    }
    int status = 0;
    waitpid(child, &status, 0);
    char place[256] = "";
    unsigned number = (unsigned)status;
    if (fseek(output, 0, SEEK_SET) == 0 && fscanf(output, "# %255s", place) == 1) {
        for (const char *letter = place; *letter; letter++)
            number = number * 31 + (unsigned char)*letter;
    }
    fclose(output);
    return number;
}

static bool try_leaving_out(int first, int count, unsigned failure)
{
    const program_options before = options;
    for (int i = first; i < first + count && i < MOST_STEPS; i++)
        options.leaves_out[i] = true;
    if (memcmp(before.leaves_out, options.leaves_out, sizeof before.leaves_out) != 0 && outcome() == failure)
        return true;
    options = before;
    return false;
}

static void shrink(void)
{
    const unsigned failure = outcome();
    for (bool shrank = failure != 0; shrank;) {
        shrank = false;
        for (int count = 256; count > 0; count /= 2) {
            for (int first = MOST_STEPS / count * count; first >= 0; first -= count)
                shrank |= try_leaving_out(first, count, failure);
        }
    }
}

TEST(random_programs_keep_every_promise)
{
    const bool shrinks = setting("RANDOM_SHRINK", 0), prints = shrinks || setting("RANDOM_PRINT", 0);
    const uint64_t first = setting("RANDOM_SEED", 1),
                   count = prints ? 1 : setting("RANDOM_PROGRAMS", getenv("TEST_SMALL") ? 30 : 300);
    const time_t deadline = time(NULL) + (time_t)setting("RANDOM_SECONDS", 0);
    const char *without = getenv("RANDOM_WITHOUT");
    options = (program_options){.seed = first, .without = without ? without : ""};
    spy_reset();
    spy_stop_log();
    if (shrinks)
        shrink();
    options.prints = prints;
    options.prints_driver_calls = setting("RANDOM_CALLS", 0);

    signal(SIGABRT, name_program_and_die);
    signal(SIGALRM, name_program_and_die);
    for (; options.seed < first + count || time(NULL) < deadline; options.seed++) {
        snprintf(replay_hint, sizeof replay_hint, "# to see the program: RANDOM_SEED=%llu RANDOM_SHRINK=1\n",
                 (unsigned long long)options.seed);
        clear_failure_log();
        alarm(SECONDS_FOR_A_PROGRAM);
        if (!run_program(&options)) {
            fputs(replay_hint, stdout);
            sim_allow_leaks();
            break;
        }
    }
    alarm(0);
    signal(SIGABRT, SIG_DFL);
    signal(SIGALRM, SIG_DFL);
    printf("# %llu programs\n", (unsigned long long)(options.seed - first));
    if (options.seed - first >= 300 && !without)
        check_all_kinds_were_made();
}
