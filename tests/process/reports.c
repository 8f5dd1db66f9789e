/* The report and the trace, among pipes, folders, plugins and other processes. A forked child of a process
 * that has had a root never traces, so this process begins none, and each test runs in a child. */
#include "child.h"
#include "harness.h"
#include "heap.h"
#include "text.h"

#include <dlfcn.h>
#include <fcntl.h>
#include <ftw.h>
#include <malloc.h>
#include <pthread.h>
#include <semaphore.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

enum {
    PATIENCE = 30,
    THREADS = 4,
    SCOPES_PER_THREAD = 200
};

#define TRACE "trace.json"

static int remove_entry(const char *path, const struct stat *facts, int type, struct FTW *place)
{
    (void)facts, (void)type, (void)place;
    return remove(path);
}

static char folder[1024];
static void (*story)(void);

static int tell_story(void)
{
    REQUIRE(chdir(folder) == 0);
    story();
    return was_skipped() ? CHILD_SKIPPED : 0;
}

static void run_in_empty_folder(void (*body)(void))
{
    snprintf(folder, sizeof folder, "%s", scratch_path("folder"));
    story = body;
    CHECK_EQUAL(mkdir(folder, 0700), 0);
    const int status = in_child(tell_story, PATIENCE);
    CHECK_EQUAL(nftw(folder, remove_entry, 4, FTW_DEPTH | FTW_PHYS), 0);
    SKIP_UNLESS(status != CHILD_SKIPPED, NO_JSON_PARSER);
    CHECK_EQUAL(status, 0);
}

#define CHILD_TEST(promise)                                                                                  \
    static void story_of_##promise(void);                                                                    \
    TEST(promise)                                                                                            \
    {                                                                                                        \
        run_in_empty_folder(story_of_##promise);                                                             \
    }                                                                                                        \
    static void story_of_##promise(void)

static void do_nothing(void *data)
{
    (void)data;
}

static gpuscope_arena *named_arena(gpuscope_arena *parent, const char *name)
{
    gpuscope_arena *arena = arena_begin(parent);
    arena_label(arena, NULL, name);
    return arena;
}

static void run_scope(gpuscope_arena *parent, const char *name)
{
    REQUIRE(arena_end(named_arena(parent, name)) == GPUSCOPE_OK);
}

static gpuscope_arena *traced_root(const char *path)
{
    set_variable("GPUSCOPE_TRACE", path);
    return named_arena(NULL, "root");
}

/* Whether the file is a closed trace of so many scopes, with this text in it. */
static bool is_trace(const char *path, size_t scopes, const char *part)
{
    const char *trace = contents_of(path);
    return is_json(trace) && occurrences(trace, "\"ph\":\"X\"") == scopes && strstr(trace, part);
}

static const char *path_of_process(pid_t process)
{
    static char path[64];
    snprintf(path, sizeof path, TRACE ".%ld", (long)process);
    return path;
}

static gpuscope_arena *root;

/* The report */

CHILD_TEST(a_report_and_the_trace_name_call_sites_in_a_plugin_that_is_gone)
{
    root = traced_root(TRACE);
    void *plugin = dlopen(SITE_PLUGIN, RTLD_NOW);
    REQUIRE(plugin);
    void (*leave_things)(gpuscope_arena *, void (*)(void *)) = dlsym(plugin, "leave_things");
    leave_things(root, do_nothing);
    REQUIRE(dlclose(plugin) == 0);
    REQUIRE(occurrences(report_of(root, GPUSCOPE_TEXT), "site_plugin.c:") >= 3);
    REQUIRE(is_json(report_of(root, GPUSCOPE_JSON)));
    REQUIRE(arena_end(root) == GPUSCOPE_OK);
    REQUIRE(is_json(contents_of(TRACE)) && strstr(contents_of(TRACE), "\"named_in_the_plugin\""));
}

static sem_t writing, may_go_on;

static ssize_t write_slowly(void *copy, const char *text, size_t size)
{
    if (ftell(copy) == 0) {
        sem_post(&writing);
        sem_wait(&may_go_on);
    }
    return (ssize_t)fwrite(text, 1, size, copy);
}

static void *report_slowly(void *unused)
{
    FILE *copy = fopen("report", "w");
    FILE *slow = fopencookie(copy, "w", (cookie_io_functions_t){.write = write_slowly});
    REQUIRE(copy && slow && setvbuf(slow, NULL, _IONBF, 0) == 0);
    REQUIRE(arena_report(root, slow, GPUSCOPE_TEXT) == GPUSCOPE_OK);
    REQUIRE(fclose(slow) == 0 && fclose(copy) == 0);
    return unused;
}

CHILD_TEST(a_slow_report_holds_up_no_end_and_shows_the_tree_as_it_was)
{
    root = arena_begin(NULL);
    gpuscope_arena *child = named_arena(root, "ends meanwhile");
    arena_defer(child, do_nothing, child);
    arena_label(child, child, "goes meanwhile");
    pthread_t reporter;
    REQUIRE(sem_init(&writing, 0, 0) == 0 && sem_init(&may_go_on, 0, 0) == 0);
    REQUIRE(pthread_create(&reporter, NULL, report_slowly, NULL) == 0 && sem_wait(&writing) == 0);
    REQUIRE(arena_end(child) == GPUSCOPE_OK);
    run_scope(root, "too late");
    run_scope(NULL, "another root");
    REQUIRE(sem_post(&may_go_on) == 0 && pthread_join(reporter, NULL) == 0);
    const char *report = contents_of("report");
    REQUIRE(strstr(report, "ends meanwhile") && strstr(report, "goes meanwhile") &&
            !strstr(report, "too late"));
    REQUIRE(arena_end(root) == GPUSCOPE_OK);
}

CHILD_TEST(a_report_without_memory_writes_nothing_and_keeps_nothing)
{
    static char handles[50];
    root = quiet_root();
    for (size_t i = 0; i < sizeof handles; i++) {
        arena_defer(root, do_nothing, &handles[i]);
        arena_label(root, &handles[i], i % 2 ? "odd" : "even");
    }
    FILE *file = fopen("report", "w");
    REQUIRE(file);
    for (size_t nth = 1;; nth++) {
        heap_fail(nth, false);
        const gpuscope_status status = arena_report(root, file, GPUSCOPE_JSON);
        heap_fail(0, false);
        if (status == GPUSCOPE_OK)
            break;
        REQUIRE(status == GPUSCOPE_OUT_OF_MEMORY && ftell(file) == 0);
        arena_clear_error(root);
    }
    REQUIRE(fclose(file) == 0 && is_json(contents_of("report")) && arena_end(root) == GPUSCOPE_OK);
    REQUIRE(heap_blocks() == 0);
}

/* The trace */

/* Returns the end to read from. */
static int trace_to_pipe(void)
{
    int ends[2];
    char path[32];
    REQUIRE(pipe(ends) == 0);
    snprintf(path, sizeof path, "/dev/fd/%d", ends[1]);
    root = traced_root(path);
    return ends[0];
}

static sigset_t only_sigpipe(void)
{
    sigset_t set;
    sigemptyset(&set);
    sigaddset(&set, SIGPIPE);
    return set;
}

CHILD_TEST(a_closed_pipe_does_not_kill_the_program)
{
    sigset_t mask = only_sigpipe();
    signal(SIGPIPE, SIG_DFL);
    REQUIRE(pthread_sigmask(SIG_UNBLOCK, &mask, NULL) == 0 && freopen("errors", "w", stderr));
    close(trace_to_pipe());
    run_scope(root, "unheard");
    REQUIRE(arena_end(root) == GPUSCOPE_OK && fflush(stderr) == 0);
    REQUIRE(occurrences(contents_of("errors"), "could not be written in full") == 1);
    run_scope(NULL, "a later root");
    REQUIRE(pthread_sigmask(SIG_BLOCK, NULL, &mask) == 0 && !sigismember(&mask, SIGPIPE));
    REQUIRE(signal(SIGPIPE, SIG_DFL) == SIG_DFL);
}

CHILD_TEST(a_closed_pipe_neither_adds_a_pending_signal_nor_takes_the_programs)
{
    sigset_t set = only_sigpipe();
    REQUIRE(pthread_sigmask(SIG_BLOCK, &set, NULL) == 0 && freopen("errors", "w", stderr));
    close(trace_to_pipe());
    run_scope(root, "unheard");
    REQUIRE(sigpending(&set) == 0 && !sigismember(&set, SIGPIPE));
    raise(SIGPIPE);
    REQUIRE(arena_end(root) == GPUSCOPE_OK);
    REQUIRE(sigpending(&set) == 0 && sigismember(&set, SIGPIPE));
}

CHILD_TEST(a_later_root_does_not_wait_for_a_reader_that_has_left)
{
    REQUIRE(mkfifo("pipe", 0600) == 0 && freopen("errors", "w", stderr));
    const int reader = open("pipe", O_RDONLY | O_NONBLOCK);
    char trace[1024] = "";
    arena_end(traced_root("pipe"));
    REQUIRE(read(reader, trace, sizeof trace - 1) > 0 && is_json(trace) && close(reader) == 0);
    run_scope(NULL, "unheard");
}

CHILD_TEST(the_trace_stays_in_its_file_after_a_chdir)
{
    arena_end(traced_root(TRACE));
    REQUIRE(mkdir("elsewhere", 0700) == 0 && chdir("elsewhere") == 0);
    FILE *other = fopen(TRACE, "w");
    REQUIRE(other && fputs("precious", other) >= 0 && fclose(other) == 0);
    run_scope(NULL, "later");
    REQUIRE(strcmp(contents_of(TRACE), "precious") == 0 && is_trace("../" TRACE, 2, "later"));
}

CHILD_TEST(a_new_value_of_the_variable_begins_a_new_trace)
{
    arena_end(traced_root("first"));
    arena_end(traced_root("second"));
    REQUIRE(is_trace("first", 1, "root") && is_trace("second", 1, "root"));
}

static int go_signal[2];

/* Forks now, before the first root. The process traces one root when `finish_rival` tells it to. */
static pid_t prepare_rival(void)
{
    REQUIRE(pipe(go_signal) == 0);
    const pid_t rival = fork();
    if (rival == 0) {
        char byte;
        alarm(PATIENCE);
        REQUIRE(read(go_signal[0], &byte, 1) == 1);
        set_variable("GPUSCOPE_TRACE", TRACE);
        run_scope(NULL, "the rival");
        _exit(0);
    }
    return rival;
}

static void finish_rival(pid_t rival)
{
    int status;
    REQUIRE(write(go_signal[1], "", 1) == 1 && waitpid(rival, &status, 0) == rival && status == 0);
}

CHILD_TEST(a_second_process_adds_its_id_to_the_path)
{
    const pid_t rival = prepare_rival();
    root = traced_root(TRACE);
    run_scope(root, "before");
    finish_rival(rival);
    arena_end(root);
    REQUIRE(is_trace(TRACE, 2, "before") && is_trace(path_of_process(rival), 1, "the rival"));
}

CHILD_TEST(a_later_root_leaves_a_file_alone_that_another_process_has_replaced)
{
    const pid_t rival = prepare_rival();
    arena_end(traced_root(TRACE));
    finish_rival(rival);
    run_scope(NULL, "later");
    run_scope(NULL, "later still");
    REQUIRE(is_trace(TRACE, 1, "the rival") && is_trace(path_of_process(getpid()), 2, "later still"));
}

static int run_root_in_child(void)
{
    run_scope(NULL, "the child");
    return fflush(NULL) != 0 || access(path_of_process(getpid()), F_OK) == 0;
}

CHILD_TEST(a_forked_child_never_traces)
{
    root = traced_root(TRACE);
    REQUIRE(in_child(run_root_in_child, PATIENCE) == 0);
    arena_end(root);
    REQUIRE(in_child(run_root_in_child, PATIENCE) == 0);
    run_scope(NULL, "later");
    REQUIRE(is_trace(TRACE, 2, "later"));
}

static int exit_with_open_scopes(void)
{
    root = traced_root(TRACE);
    run_scope(named_arena(root, "still open"), "ended");
    exit(0);
}

CHILD_TEST(an_exit_leaves_every_ended_scope_in_an_array_that_lacks_only_its_bracket)
{
    REQUIRE(in_child(exit_with_open_scopes, PATIENCE) == 0);
    FILE *trace = fopen(TRACE, "a");
    REQUIRE(trace && fputc(']', trace) == ']' && fclose(trace) == 0);
    REQUIRE(is_trace(TRACE, 1, "ended"));
}

static void *run_scopes(void *unused)
{
    for (int i = 0; i < SCOPES_PER_THREAD; i++)
        run_scope(root, "a worker's");
    return unused;
}

CHILD_TEST(threads_write_whole_events)
{
    root = traced_root(TRACE);
    pthread_t threads[THREADS];
    for (size_t i = 0; i < THREADS; i++)
        REQUIRE(pthread_create(&threads[i], NULL, run_scopes, NULL) == 0);
    for (size_t i = 0; i < THREADS; i++)
        REQUIRE(pthread_join(threads[i], NULL) == 0);
    arena_end(root);
    REQUIRE(is_trace(TRACE, THREADS * SCOPES_PER_THREAD + 1, "a worker's"));
}

static int lowest_free_descriptor(void)
{
    const int descriptor = dup(STDOUT_FILENO);
    close(descriptor);
    return descriptor;
}

CHILD_TEST(the_trace_keeps_no_memory_or_descriptor_after_the_last_root)
{
    set_variable("GPUSCOPE_TRACE", NULL);
    run_scope(NULL, "sets the library up");
    set_variable("GPUSCOPE_TRACE", TRACE);
    const size_t bytes = mallinfo2().uordblks;
    const int descriptor = lowest_free_descriptor();
    root = arena_begin(NULL);
    named_arena(root, "ends with the root");
    arena_end_async(arena_begin(root));
    arena_end(root);
    REQUIRE(mallinfo2().uordblks == bytes && lowest_free_descriptor() == descriptor);
    REQUIRE(strstr(contents_of(TRACE), "ends with the root"));
}
