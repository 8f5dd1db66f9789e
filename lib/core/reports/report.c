/* The report of who holds what. The tree is copied first and written afterwards, so a slow file holds nobody
 * up. */
#include "arena/survey.h"
#include "base/lock.h"
#include "base/text.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

enum {
    MOST_LISTED = 16, /* with more resources than this, an arena's are grouped by call site */
    MOST_INDENTED = 32
};

/* An arena, or `count` of its resources. */
typedef struct {
    const char *kind, *site;
    char *label;       /* a copy */
    const char *state; /* NULL for resources */
    size_t depth, count, bytes, first;
} row;

/* The row of each arena is followed by those of its resources. */
typedef struct {
    row *rows;
    size_t count, capacity;
    bool failed;
} snapshot;

static void add_row(snapshot *copy, row added, const char *label)
{
    if (!copy->failed && copy->count == copy->capacity) {
        copy->capacity = 2 * copy->capacity + MOST_LISTED;
        row *rows = realloc(copy->rows, saturated_product(copy->capacity, sizeof *rows));
        copy->rows = rows ? rows : copy->rows;
        copy->failed = !rows;
    }
    if (copy->failed || (label && !(added.label = gpuscope_copy_text(label)))) {
        copy->failed = true;
        return;
    }
    added.count = 1;
    added.first = copy->count;
    copy->rows[copy->count++] = added;
}

static void copy_arena(void *data, const gpuscope_arena_facts *facts)
{
    add_row(data, (row){"arena", facts->site, .state = facts->state, .depth = facts->depth}, facts->name);
}

static void copy_resource(void *data, const gpuscope_resource_facts *facts)
{
    add_row(data, (row){facts->kind, facts->site ? facts->site : "?", .bytes = facts->bytes}, facts->label);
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

/* Returns the number of groups. One keeps its label only if all its members have that one. */
static size_t group(row *rows, size_t count)
{
    qsort(rows, count, sizeof *rows, by_group);
    row *last = rows;
    for (row *next = rows + 1; next < rows + count; next++) {
        const row member = *next;
        next->label = NULL;
        if (compare_groups(last, &member) != 0) {
            *++last = member;
            continue;
        }
        last->count++;
        last->bytes += member.bytes;
        if (last->label && (!member.label || strcmp(last->label, member.label) != 0)) {
            free(last->label);
            last->label = NULL;
        }
        free(member.label);
    }
    count = (size_t)(last - rows) + 1;
    qsort(rows, count, sizeof *rows, by_size);
    return count;
}

static void write_text_line(FILE *file, size_t depth, const row *line)
{
    fprintf(file, "%*s", (int)(depth < MOST_INDENTED ? depth : MOST_INDENTED) * 2, "");
    if (line->count > 1)
        fprintf(file, "%zu x ", line->count);
    gpuscope_write_text(file, line->kind);
    if (line->label) {
        fputc(' ', file);
        gpuscope_write_string(file, line->label);
    }
    if (line->state && strcmp(line->state, "live") != 0)
        fprintf(file, " (%s)", line->state);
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
static void write_arena(FILE *file, bool json, const row *arena, size_t resources)
{
    if (!json) {
        for (size_t i = 0; i <= resources; i++)
            write_text_line(file, arena->depth + (i > 0), &arena[i]);
        return;
    }
    fputc('{', file);
    write_json_fields(file, arena);
    fprintf(file, ",\"state\":\"%s\",\"resources\":[", arena->state);
    for (size_t i = 1; i <= resources; i++) {
        fputs(i > 1 ? ",{\"kind\":" : "{\"kind\":", file);
        gpuscope_write_string(file, arena[i].kind);
        fprintf(file, ",\"count\":%zu,", arena[i].count);
        write_json_fields(file, &arena[i]);
        fputc('}', file);
    }
    fputs("],\"children\":[", file);
}

static void write_tree(FILE *file, bool json, const snapshot *copy)
{
    for (row *arena = copy->rows, *end = arena + copy->count, *next; arena < end; arena = next) {
        for (next = arena + 1; next < end && !next->state; next++)
            arena->bytes += next->bytes;
        const size_t resources = (size_t)(next - arena) - 1;
        write_arena(file, json, arena, resources > MOST_LISTED ? group(arena + 1, resources) : resources);
        for (size_t depth = next < end ? next->depth : 0; json && depth <= arena->depth; depth++)
            fputs(depth == arena->depth && next < end ? "]}," : "]}", file);
    }
}

static void write_tally(FILE *file, bool json, const gpuscope_tally *tally)
{
    fputs(json ? "{\"kind\":" : "  ", file);
    (json ? gpuscope_write_string : gpuscope_write_text)(file, tally->kind);
    fprintf(file,
            json ? ",\"objects\":%zu,\"peak_objects\":%zu,\"bytes\":%zu,\"peak_bytes\":%zu}"
                 : ": %zu live (peak %zu), %zu bytes (peak %zu)\n",
            tally->objects, tally->peak_objects, tally->bytes, tally->peak_bytes);
}

static void write_device(FILE *file, bool json, const gpuscope_device_counters *device)
{
    fputs(json ? "{\"device\":" : "device ", file);
    gpuscope_write_string(file, device->device);
    fputs(json ? ",\"total\":" : "\n", file);
    write_tally(file, json, &device->total);
    fputs(json ? ",\"kinds\":[" : "", file);
    for (size_t i = 0; i < device->kind_count; i++) {
        fputs(json && i > 0 ? "," : "", file);
        write_tally(file, json, &device->kinds[i]);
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

static bool write_report(FILE *file, bool json, const snapshot *copy, const gpuscope_device_counters *devices,
                         size_t count)
{
    ASSERT_UNLOCKED();
    fputs(json ? "{\"arena\":" : "", file);
    write_tree(file, json, copy);
    fputs(json ? ",\"devices\":[" : "", file);
    for (size_t i = 0; i < count; i++) {
        fputs(json && i > 0 ? "," : "", file);
        write_device(file, json, &devices[i]);
    }
    fputs(json ? "]}\n" : "", file);
    return fflush(file) == 0 && !ferror(file);
}

gpuscope_status gpuscope_report(const char *site, gpuscope_arena *arena, FILE *file, gpuscope_format format)
{
    const gpuscope_call *call = GPUSCOPE_CALL("arena_report");
    if (!gpuscope_usable(call))
        return gpuscope_refusal(arena);
    if (!gpuscope_given(call, file, "file"))
        return GPUSCOPE_INVALID;
    if (format != GPUSCOPE_TEXT && format != GPUSCOPE_JSON)
        return gpuscope_raise(call, GPUSCOPE_INVALID, 0, "%d is not a format", (int)format);
    const size_t count = gpuscope_counters(arena, NULL, 0);
    gpuscope_device_counters *devices = gpuscope_calloc(call, (count + 1) * sizeof *devices);
    if (!devices)
        return GPUSCOPE_OUT_OF_MEMORY;
    gpuscope_counters(arena, devices, count);
    snapshot copy = {0};
    gpuscope_survey(call, &(gpuscope_surveyor){copy_arena, copy_resource, &copy});

    const bool written = !copy.failed && write_report(file, format == GPUSCOPE_JSON, &copy, devices, count);
    for (size_t i = 0; i < copy.count; i++)
        free(copy.rows[i].label);
    free(copy.rows);
    free(devices);
    if (copy.failed)
        return gpuscope_out_of_memory(call);
    return written ? GPUSCOPE_OK : gpuscope_raise(call, GPUSCOPE_INVALID, 0, "the file could not be written");
}
