/* The trace that GPUSCOPE_TRACE asks for, in the Chrome trace format. Each event is flushed, so a crash loses
 * nothing. Viewers accept an array that is not closed. */
#include "trace.h"
#include "base/list.h"
#include "base/lock.h"
#include "base/text.h"
#include "trace_file.h"

#include <inttypes.h>
#include <stdlib.h>
#include <unistd.h>

typedef struct {
    gpuscope_list link;
    uintptr_t thread;
    uint64_t start;
} open_scope;

static gpuscope_lock scopes_lock;
static gpuscope_list open_scopes = EMPTY_LIST(open_scopes);
static long process;
static bool is_forked_child;

static void write_time(FILE *file, const char *key, uint64_t nanoseconds)
{
    fprintf(file, ",\"%s\":%" PRIu64 ".%03u", key, nanoseconds / 1000, (unsigned)(nanoseconds % 1000));
}

static FILE *begin_event(char phase, const char *category, const char *name, uint64_t time, uintptr_t thread)
{
    /* Viewers keep thread ids in 32 bits. */
    const uint32_t id = (uint32_t)(thread ^ (uint64_t)thread >> 24) & INT32_MAX;
    FILE *file = gpuscope_begin_event();
    fprintf(file, "{\"ph\":\"%c\",\"cat\":\"%s\",\"pid\":%ld,\"tid\":%" PRIu32, phase, category, process, id);
    write_time(file, "ts", time);
    fputs(",\"name\":", file);
    gpuscope_write_string(file, name);
    return file;
}

static void end_event(FILE *file, const char *last_argument, const char *value)
{
    if (last_argument) {
        fprintf(file, ",\"%s\":", last_argument);
        gpuscope_write_string(file, value);
    }
    fputs("}}", file);
    gpuscope_end_event();
}

static void *scope_begins(void)
{
    open_scope *scope = malloc(sizeof *scope);
    if (!scope)
        return NULL;
    *scope = (open_scope){.thread = this_thread(), .start = gpuscope_nanoseconds()};
    lock(&scopes_lock, RANK_LEAF);
    list_add_newest(&open_scopes, &scope->link);
    unlock(&scopes_lock);
    return scope;
}

/* Spans on one thread must nest. Any other scope gets a track of its own. */
static bool nests(const open_scope *scope)
{
    ASSERT_LOCKED(&scopes_lock);
    for (gpuscope_list *at = scope->link.next; at != &open_scopes; at = at->next) {
        if (CONTAINER_OF(at, open_scope, link)->thread == scope->thread)
            return false;
    }
    return scope->thread == this_thread();
}

static void scope_ends(void *token, const char *name, const char *site, size_t bytes)
{
    open_scope *scope = token;
    if (!scope)
        return;
    const uint64_t now = gpuscope_nanoseconds();
    lock(&scopes_lock, RANK_LEAF);
    const bool is_span = nests(scope);
    list_remove(&scope->link);
    unlock(&scopes_lock);
    name = name ? name : site;
    FILE *file = begin_event(is_span ? 'X' : 'b', "scope", name, scope->start, scope->thread);
    if (is_span) {
        write_time(file, "dur", now - scope->start);
    } else {
        fprintf(file, ",\"id\":\"0x%" PRIx64 "\"}", scope->start);
        gpuscope_end_event();
        fprintf(begin_event('e', "scope", name, now, scope->thread), ",\"id\":\"0x%" PRIx64 "\"",
                scope->start);
    }
    fprintf(file, ",\"args\":{\"bytes\":%zu", bytes);
    end_event(file, "site", site);
    free(scope);
}

static void waited(const gpuscope_call *call, const char *device, uint64_t start, uint64_t end)
{
    FILE *file = begin_event('X', "wait", "wait", start, this_thread());
    write_time(file, "dur", end - start);
    fprintf(file, ",\"args\":{\"call\":\"%s\",\"site\":", call->name);
    gpuscope_write_string(file, call->site);
    end_event(file, "device", device);
}

static void memory_changed(const gpuscope_device_counters *counters)
{
    FILE *file = begin_event('C', "memory", counters->device, gpuscope_nanoseconds(), this_thread());
    fprintf(file, ",\"args\":{\"all\":%zu", counters->total.bytes);
    for (size_t i = 0; i < counters->kind_count; i++) {
        if (counters->kinds[i].peak_bytes == 0)
            continue;
        fputc(',', file);
        gpuscope_write_string(file, counters->kinds[i].kind);
        fprintf(file, ":%zu", counters->kinds[i].bytes);
    }
    end_event(file, NULL, NULL);
}

const gpuscope_observer *gpuscope_open_trace(void)
{
    static const gpuscope_observer observer = {scope_begins, scope_ends, waited, memory_changed};
    const char *name = getenv("GPUSCOPE_TRACE");
    if (!name || !*name || is_forked_child)
        return NULL;
    process = (long)getpid();
    return gpuscope_open_trace_file(name) ? &observer : NULL;
}

void gpuscope_close_trace(bool forked)
{
    is_forked_child |= forked;
    for (gpuscope_list *link; !is_forked_child && (link = list_pop(&open_scopes));)
        free(CONTAINER_OF(link, open_scope, link));
    gpuscope_close_trace_file(forked);
}
