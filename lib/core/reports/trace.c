/* The trace that GPUSCOPE_TRACE asks for, in the Chrome trace format. Each event is flushed, so a crash loses
 * nothing. Viewers accept an array that is not closed. */
#include "core.h"
#include "text.h"

#include <errno.h>
#include <inttypes.h>
#include <string.h>

#define TERMINATOR "\n]\n"

static gpuscope_mutex lock;
static FILE *file;
static gpuscope_list open_scopes;
static bool has_events;

void gpuscope_open_trace(const char *path)
{
    /* A later root goes on where the last one stopped. */
    static bool begun;
    file = begun ? fopen(path, "r+b" NOT_INHERITED) : NULL;
    if (file && fseek(file, -(long)strlen(TERMINATOR), SEEK_END) != 0) {
        fclose(file);
        file = NULL;
    }
    if (!file && (file = fopen(path, "wb" NOT_INHERITED))) {
        fputs("[", file);
        has_events = false;
    }
    if (!file) {
        fprintf(stderr, "gpuscope: GPUSCOPE_TRACE: cannot write %s: %s\n", path, strerror(errno));
        return;
    }
    fflush(file);
    list_init(&open_scopes);
    begun = world.tracing = true;
}

void gpuscope_close_trace(bool forked)
{
    if (file && forked) {
        gpuscope_disown_file(file);
    } else if (file) {
        fputs(TERMINATOR, file);
        const bool incomplete = ferror(file);
        if (fclose(file) != 0 || incomplete)
            fputs("gpuscope: GPUSCOPE_TRACE: the trace could not be written in full\n", stderr);
    }
    file = NULL;
    world.tracing = false;
}

static void begin_event(const char *phase, const char *category, const char *name, uint64_t time,
                        uintptr_t thread)
{
    /* Viewers keep thread ids in 32 bits. */
    const uint32_t id = (uint32_t)(thread ^ (uint64_t)thread >> 24) & INT32_MAX;
    fprintf(file,
            "%s\n{\"ph\":\"%s\",\"cat\":\"%s\",\"pid\":%ld,\"tid\":%" PRIu32 ",\"ts\":%" PRIu64
            ".%03u,\"name\":",
            has_events ? "," : "", phase, category, gpuscope_process_id(), id, time / 1000,
            (unsigned)(time % 1000));
    gpuscope_write_string(file, name);
    has_events = true;
}

static void write_duration(uint64_t nanoseconds)
{
    fprintf(file, ",\"dur\":%" PRIu64 ".%03u", nanoseconds / 1000, (unsigned)(nanoseconds % 1000));
}

static void end_event(void)
{
    fputs("}}", file);
    fflush(file);
}

void gpuscope_trace_begin(gpuscope_arena *arena)
{
    mutex_lock(&lock);
    arena->trace_thread = this_thread();
    arena->trace_start = gpuscope_nanoseconds();
    list_add_newest(&open_scopes, &arena->in_trace);
    mutex_unlock(&lock);
}

/* Spans on one thread must nest. Any other scope gets a track of its own. */
static bool nests(const gpuscope_arena *arena)
{
    for (gpuscope_list *at = arena->in_trace.next; at != &open_scopes; at = at->next) {
        if (CONTAINER_OF(at, gpuscope_arena, in_trace)->trace_thread == arena->trace_thread)
            return false;
    }
    return arena->trace_thread == this_thread();
}

void gpuscope_trace_end(gpuscope_arena *arena)
{
    const char *name = arena->label ? arena->label : arena->name ? arena->name : arena->site;
    mutex_lock(&lock);
    const uint64_t now = gpuscope_nanoseconds();
    if (nests(arena)) {
        begin_event("X", "scope", name, arena->trace_start, arena->trace_thread);
        write_duration(now - arena->trace_start);
    } else {
        begin_event("b", "scope", name, arena->trace_start, arena->trace_thread);
        fprintf(file, ",\"id\":\"0x%" PRIx64 "\"}", arena->trace_start);
        begin_event("e", "scope", name, now, arena->trace_thread);
        fprintf(file, ",\"id\":\"0x%" PRIx64 "\"", arena->trace_start);
    }
    fprintf(file, ",\"args\":{\"bytes\":%zu,\"site\":", arena->trace_bytes);
    gpuscope_write_string(file, arena->site);
    end_event();
    list_remove(&arena->in_trace);
    arena->trace_start = 0;
    mutex_unlock(&lock);
}

void gpuscope_trace_wait(const gpuscope_call *call, const gpuscope_device *device, uint64_t start,
                         uint64_t end)
{
    mutex_lock(&lock);
    begin_event("X", "wait", "wait", start, this_thread());
    write_duration(end - start);
    fprintf(file, ",\"args\":{\"call\":\"%s\",\"site\":", call->name);
    gpuscope_write_string(file, call->site);
    fputs(",\"device\":", file);
    gpuscope_write_string(file, device->counters.device);
    end_event();
    mutex_unlock(&lock);
}

void gpuscope_trace_memory(const gpuscope_device *device)
{
    const gpuscope_device_counters *counters = &device->counters;
    mutex_lock(&lock);
    begin_event("C", "memory", counters->device, gpuscope_nanoseconds(), this_thread());
    fprintf(file, ",\"args\":{\"all\":%zu", counters->total.bytes);
    for (size_t i = 0; i < counters->kind_count; i++) {
        if (counters->kinds[i].peak_bytes > 0)
            fprintf(file, ",\"%s\":%zu", counters->kinds[i].kind, counters->kinds[i].bytes);
    }
    end_event();
    mutex_unlock(&lock);
}
