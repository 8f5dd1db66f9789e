#ifndef _POSIX_C_SOURCE
#define _POSIX_C_SOURCE 200809L
#endif
#include "spy.h"

#include <pthread.h>
#include <stdatomic.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum {
    NAME_SIZE = 64,
    NAME_SLOTS = 1024,
    MAX_PLANS = 16
};

typedef struct {
    char name[NAME_SIZE];
    size_t calls;
} tally;

typedef struct {
    const tally *target; /* NULL: any call */
    size_t countdown;    /* 0 once it has fired */
    bool forever;
    int error;
} failure_plan;

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static tally tallies[NAME_SLOTS];
static size_t total_calls;
static spy_call *log_entries;
static size_t log_length, log_capacity;
static bool logging;
static failure_plan plans[MAX_PLANS];
static size_t plan_count;
static const char *first_injected;
static atomic_long live;
static pid_t first_process;

static void give_up(const char *why)
{
    fprintf(stderr, "spy: %s\n", why);
    abort();
}

/* Names are copied, since the library that passed one may be unloaded before the log is read. */
static tally *tally_of(const char *name)
{
    uint32_t hash = 5381;
    for (const char *letter = name; *letter; letter++)
        hash = hash * 33 + (unsigned char)*letter;
    for (size_t probe = 0; probe < NAME_SLOTS; probe++) {
        tally *slot = &tallies[(hash + probe) % NAME_SLOTS];
        if (!slot->name[0])
            snprintf(slot->name, sizeof slot->name, "%s", name);
        if (strncmp(slot->name, name, NAME_SIZE - 1) == 0)
            return slot;
    }
    give_up("too many different call names");
    return NULL;
}

static void append_to_log(spy_call call)
{
    if (log_length == log_capacity) {
        log_capacity = log_capacity ? log_capacity * 2 : 1024;
        spy_call *grown = realloc(log_entries, log_capacity * sizeof *grown);
        if (!grown)
            give_up("no memory for the log");
        log_entries = grown;
    }
    log_entries[log_length++] = call;
}

static int planned_error(const tally *call, int usual_error)
{
    int error = 0;
    for (failure_plan *plan = plans; plan < plans + plan_count; plan++) {
        if (plan->target && plan->target != call)
            continue;
        bool due = plan->countdown ? --plan->countdown == 0 : plan->forever;
        if (due && !error)
            error = plan->error ? plan->error : usual_error;
    }
    if (error && !first_injected)
        first_injected = call->name;
    return error;
}

int spy_enter(const char *name, const void *subject, int usual_error)
{
    pthread_mutex_lock(&lock);
    tally *call = tally_of(name);
    call->calls++;
    total_calls++;
    if (logging)
        append_to_log((spy_call){call->name, subject});
    int error = usual_error ? planned_error(call, usual_error) : 0;
    pthread_mutex_unlock(&lock);
    return error;
}

void spy_reset(void)
{
    pthread_mutex_lock(&lock);
    for (size_t slot = 0; slot < NAME_SLOTS; slot++)
        tallies[slot].calls = 0;
    total_calls = log_length = plan_count = 0;
    first_injected = NULL;
    logging = true;
    pthread_mutex_unlock(&lock);
}

void spy_stop_log(void)
{
    pthread_mutex_lock(&lock);
    logging = false;
    pthread_mutex_unlock(&lock);
}

size_t spy_length(void)
{
    pthread_mutex_lock(&lock);
    size_t length = log_length;
    pthread_mutex_unlock(&lock);
    return length;
}

spy_call spy_at(size_t position)
{
    pthread_mutex_lock(&lock);
    spy_call call = position < log_length ? log_entries[position] : (spy_call){"", NULL};
    pthread_mutex_unlock(&lock);
    return call;
}

size_t spy_count(const char *name)
{
    pthread_mutex_lock(&lock);
    size_t calls = name ? tally_of(name)->calls : total_calls;
    pthread_mutex_unlock(&lock);
    return calls;
}

long spy_find(const char *name, const void *subject, long from)
{
    long found = -1;
    pthread_mutex_lock(&lock);
    const char *wanted = name ? tally_of(name)->name : NULL;
    for (size_t position = from > 0 ? (size_t)from : 0; position < log_length && found < 0; position++) {
        spy_call call = log_entries[position];
        if ((!wanted || call.name == wanted) && (!subject || call.subject == subject))
            found = (long)position;
    }
    pthread_mutex_unlock(&lock);
    return found;
}

void spy_fail(const char *name, size_t nth, bool forever, int error)
{
    pthread_mutex_lock(&lock);
    if (plan_count == MAX_PLANS)
        give_up("too many planned failures: call spy_reset between them");
    plans[plan_count++] = (failure_plan){name ? tally_of(name) : NULL, nth, forever, error};
    pthread_mutex_unlock(&lock);
}

const char *spy_injected(void)
{
    pthread_mutex_lock(&lock);
    const char *name = first_injected;
    pthread_mutex_unlock(&lock);
    return name;
}

long spy_live(void)
{
    return atomic_load(&live);
}

void spy_add_live(long change)
{
    atomic_fetch_add(&live, change);
}

__attribute__((constructor)) static void read_environment(void)
{
    first_process = getpid();
    const char *request = getenv("SPY_FAIL");
    if (!request)
        return;
    char *suffix;
    size_t nth = strtoul(request, &suffix, 10);
    if (nth)
        spy_fail(NULL, nth, *suffix == '+', 0);
}

static void write_summary(const char *path)
{
    FILE *file = fopen(path, "w");
    if (!file) {
        perror(path);
        return;
    }
    const char *injected = spy_injected();
    fprintf(file, "calls=%zu injected=%s live=%ld\n", spy_count(NULL), injected ? injected : "none",
            spy_live());
    fclose(file);
}

__attribute__((destructor)) static void finish(void)
{
    /* A forked child would overwrite its parent's summary, and may have inherited a held lock. */
    if (getpid() != first_process)
        return;
    const char *path = getenv("SPY_SUMMARY");
    if (path)
        write_summary(path);
    pthread_mutex_lock(&lock);
    free(log_entries);
    log_entries = NULL;
    log_length = log_capacity = 0;
    logging = false;
    pthread_mutex_unlock(&lock);
}
