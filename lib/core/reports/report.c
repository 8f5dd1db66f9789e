/* Labels, and the report of who holds what. Each arena is copied under its lock and written without it. */
#include "core.h"
#include "text.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

enum {
    MOST_LISTED = 16, /* with more resources than this, an arena's are grouped by call site */
    MOST_INDENTED = 32
};

gpuscope_status gpuscope_label(const char *site, gpuscope_arena *arena, const void *handle, const char *label)
{
    const gpuscope_call *call = GPUSCOPE_CALL("arena_label");
    if (!gpuscope_usable(call))
        return gpuscope_status_of(arena);
    if (!gpuscope_given(call, label, "label"))
        return GPUSCOPE_INVALID;
    const size_t size = strlen(label) + 1;
    void *copy = gpuscope_calloc(call, sizeof(gpuscope_tag) + size);
    if (!copy)
        return GPUSCOPE_OUT_OF_MEMORY;
    lock_both(arena);
    gpuscope_record *record = handle ? gpuscope_find_owned(arena, (gpuscope_query){.handle = handle}) : NULL;
    if (record) {
        gpuscope_tag *tag = copy;
        gpuscope_drop_label(record);
        tag->site = record->site;
        memcpy(tag->text, label, size);
        record->tag = tag;
        record->flags |= RECORD_LABELLED;
    } else if (!handle) {
        free(arena->label);
        arena->label = memcpy(copy, label, size);
    }
    unlock_both(arena);
    if (record || !handle)
        return GPUSCOPE_OK;
    free(copy);
    return gpuscope_not_owned(call, handle);
}

typedef struct {
    const char *kind, *site, *label;
    size_t count, bytes, first;
} row;

/* One allocation: the rows, then the texts that they point at. */
typedef struct {
    const char *name, *state;
    size_t bytes, row_count;
    row rows[];
} snapshot;

static const char *label_of(const gpuscope_record *record)
{
    return record->flags & RECORD_LABELLED ? record->tag->text : NULL;
}

static size_t size_of(const char *text)
{
    return text ? strlen(text) + 1 : 0;
}

static const char *copy_to(char **space, const char *text)
{
    const size_t size = size_of(text);
    *space += size;
    return text ? memcpy(*space - size, text, size) : NULL;
}

/* The arena is locked. */
static snapshot *take_snapshot(gpuscope_arena *arena)
{
    const gpuscope_state state = arena->state;
    /* An ending arena's records change with no lock. */
    gpuscope_list none = {&none, &none}, *records = state == ARENA_ENDING ? &none : &arena->records;
    const char *name = arena->label ? arena->label : arena->name;
    size_t count = 0, text = size_of(name);
    LIST_FOR_EACH (at, records) {
        count += RECORD_AT(at)->owner != NULL;
        text += size_of(label_of(RECORD_AT(at)));
    }
    snapshot *copy = calloc(1, sizeof *copy + count * sizeof(row) + text);
    if (!copy)
        return NULL;
    char *space = (char *)&copy->rows[count];
    copy->name = copy_to(&space, name);
    copy->state = state == ARENA_ENDING          ? "ending"
                  : state != ARENA_LIVE          ? "pending"
                  : arena->status != GPUSCOPE_OK ? "failed"
                                                 : "live";
    LIST_FOR_EACH (at, records) {
        const gpuscope_record *record = RECORD_AT(at);
        if (!record->owner)
            continue;
        const char *site = site_of(record);
        copy->rows[copy->row_count] =
            (row){record->kind->name, site ? site : "?", copy_to(&space, label_of(record)), 1,
                  bytes_of(record),   copy->row_count};
        copy->row_count++;
        copy->bytes += bytes_of(record);
    }
    return copy;
}

static int compare_groups(const row *a, const row *b)
{
    const int site = strcmp(a->site, b->site);
    return site ? site : strcmp(a->kind, b->kind);
}

static int by_group(const void *left, const void *right)
{
    const row *a = left, *b = right;
    const int group = compare_groups(a, b);
    return group ? group : a->first < b->first ? -1 : 1;
}

static int by_size(const void *left, const void *right)
{
    const row *a = left, *b = right;
    return a->bytes != b->bytes ? (a->bytes > b->bytes ? -1 : 1) : a->first < b->first ? -1 : 1;
}

/* A group keeps its label only if all its members have that one. */
static void group(snapshot *copy)
{
    qsort(copy->rows, copy->row_count, sizeof(row), by_group);
    row *last = copy->rows;
    for (const row *next = last + 1; next < copy->rows + copy->row_count; next++) {
        if (compare_groups(last, next) != 0) {
            *++last = *next;
            continue;
        }
        last->count++;
        last->bytes += next->bytes;
        if (last->label && (!next->label || strcmp(last->label, next->label) != 0))
            last->label = NULL;
    }
    copy->row_count = (size_t)(last - copy->rows) + 1;
    qsort(copy->rows, copy->row_count, sizeof(row), by_size);
}

static void write_text_line(FILE *file, size_t depth, const row *line, const char *state)
{
    fprintf(file, "%*s", (int)(depth < MOST_INDENTED ? depth : MOST_INDENTED) * 2, "");
    if (line->count > 1)
        fprintf(file, "%zu x ", line->count);
    fputs(line->kind, file);
    if (line->label) {
        fputc(' ', file);
        gpuscope_write_string(file, line->label);
    }
    if (state && strcmp(state, "live") != 0)
        fprintf(file, " (%s)", state);
    if (line->bytes > 0)
        fprintf(file, ", %zu bytes", line->bytes);
    fputs(", from ", file);
    gpuscope_write_text(file, line->site);
    fputc('\n', file);
}

static void write_json_fields(FILE *file, const row *line)
{
    fputs("\"label\":", file);
    gpuscope_write_string(file, line->label);
    fputs(",\"site\":", file);
    gpuscope_write_string(file, line->site);
    fprintf(file, ",\"bytes\":%zu", line->bytes);
}

/* In JSON this leaves the list of children open. */
static void write_arena(FILE *file, gpuscope_format format, const snapshot *copy, const char *site,
                        size_t depth)
{
    const row head = {"arena", site, copy->name, 1, copy->bytes, 0};
    if (format == GPUSCOPE_TEXT) {
        write_text_line(file, depth, &head, copy->state);
        for (size_t i = 0; i < copy->row_count; i++)
            write_text_line(file, depth + 1, &copy->rows[i], NULL);
        return;
    }
    fputc('{', file);
    write_json_fields(file, &head);
    fprintf(file, ",\"state\":\"%s\",\"resources\":[", copy->state);
    for (size_t i = 0; i < copy->row_count; i++) {
        fprintf(file, "%s{\"kind\":\"%s\",\"count\":%zu,", i ? "," : "", copy->rows[i].kind,
                copy->rows[i].count);
        write_json_fields(file, &copy->rows[i]);
        fputc('}', file);
    }
    fputs("],\"children\":[", file);
}

static bool write_tree(FILE *file, gpuscope_format format, gpuscope_arena *top)
{
    static const snapshot unreadable = {.state = "unknown"};
    bool complete = true;
    size_t depth = 0;
    for (gpuscope_arena *at = top, *next; at; at = next) {
        mutex_lock(&at->lock);
        snapshot *copy = take_snapshot(at);
        mutex_unlock(&at->lock);
        if (copy && copy->row_count > MOST_LISTED)
            group(copy);
        write_arena(file, format, copy ? copy : &unreadable, at->site, depth);
        complete &= copy != NULL;
        free(copy);

        size_t left = 0;
        next = gpuscope_walk_counting(top, at, true, &left);
        depth = depth + 1 - left;
        for (size_t i = 0; format == GPUSCOPE_JSON && i < (next ? left : left + 1); i++)
            fputs("]}", file);
        if (format == GPUSCOPE_JSON && next && left > 0)
            fputc(',', file);
    }
    return complete;
}

static void write_tally(FILE *file, gpuscope_format format, const gpuscope_tally *tally)
{
    fprintf(file,
            format == GPUSCOPE_JSON
                ? "{\"kind\":\"%s\",\"objects\":%zu,\"peak_objects\":%zu,\"bytes\":%zu,\"peak_bytes\":%zu}"
                : "  %s: %zu live (peak %zu), %zu bytes (peak %zu)\n",
            tally->kind, tally->objects, tally->peak_objects, tally->bytes, tally->peak_bytes);
}

static void write_device(FILE *file, gpuscope_format format, const gpuscope_device_counters *device)
{
    const bool json = format == GPUSCOPE_JSON;
    fputs(json ? "{\"device\":" : "device ", file);
    gpuscope_write_string(file, device->device);
    fputs(json ? ",\"total\":" : "\n", file);
    write_tally(file, format, &device->total);
    fputs(json ? ",\"kinds\":[" : "", file);
    for (size_t i = 0; i < device->kind_count; i++) {
        fputs(json && i > 0 ? "," : "", file);
        write_tally(file, format, &device->kinds[i]);
    }
    fprintf(file,
            json ? "],\"pool_hits\":%" PRIu64 ",\"pool_misses\":%" PRIu64
                   ",\"pool_bytes\":%zu,\"pool_in_use\":%zu,"
                   "\"pool_peak_in_use\":%zu,\"pending_bytes\":%zu,\"waits\":%" PRIu64
                   ",\"wait_nanoseconds\":%" PRIu64 "}"
                 : "  pools: %" PRIu64 " hits, %" PRIu64 " misses, %zu bytes held, %zu in use (peak %zu)\n"
                   "  pending: %zu bytes\n  waits: %" PRIu64 ", %" PRIu64 " ns\n",
            device->pool_hits, device->pool_misses, device->pool_bytes, device->pool_in_use,
            device->pool_peak_in_use, device->pending_bytes, device->waits, device->wait_nanoseconds);
}

gpuscope_status gpuscope_report(const char *site, gpuscope_arena *arena, FILE *file, gpuscope_format format)
{
    const gpuscope_call *call = GPUSCOPE_CALL("arena_report");
    if (!gpuscope_usable(call))
        return gpuscope_status_of(arena);
    if (!gpuscope_given(call, file, "file"))
        return GPUSCOPE_INVALID;
    if (format != GPUSCOPE_TEXT && format != GPUSCOPE_JSON)
        return gpuscope_raise(call, GPUSCOPE_INVALID, 0, "%d is not a format", (int)format);
    const size_t count = gpuscope_counters(arena, NULL, 0);
    gpuscope_device_counters *devices = gpuscope_calloc(call, (count + 1) * sizeof *devices);
    if (!devices)
        return GPUSCOPE_OUT_OF_MEMORY;
    gpuscope_counters(arena, devices, count);

    const bool json = format == GPUSCOPE_JSON;
    fputs(json ? "{\"arena\":" : "", file);
    const bool complete = write_tree(file, format, arena);
    fputs(json ? ",\"devices\":[" : "", file);
    for (size_t i = 0; i < count; i++) {
        fputs(json && i > 0 ? "," : "", file);
        write_device(file, format, &devices[i]);
    }
    fputs(json ? "]}\n" : "", file);
    free(devices);
    if (fflush(file) != 0 || ferror(file))
        return gpuscope_raise(call, GPUSCOPE_INVALID, 0, "the file could not be written");
    return complete ? GPUSCOPE_OK : gpuscope_out_of_memory(call);
}
