/* Reads an allocation trace. Each line is a block of `size` bytes, which lives from the time `lower` until
 * just before `upper`. */
#include "script.h"

#include <ctype.h>
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#define BYTE_ORDER_MARK "\xEF\xBB\xBF"
#define LARGEST_BLOCK (1024 * GIB)
#define REJECT(file, format, ...) die("%s:%zu: " format, (file)->path, (file)->line, __VA_ARGS__)

enum {
    TRACE_STEPS = 12
};

enum {
    ID,
    LOWER,
    UPPER,
    SIZE,
    COLUMNS
};

static const char *const column_names[COLUMNS] = {"id", "lower", "upper", "size"};

typedef struct {
    uint64_t time;
    script_event event;
} timed_event;

typedef struct {
    const char *path;
    size_t line, shrink;
    size_t width, places[COLUMNS]; /* the header's number of fields, and where each column is among them */
    timed_event *events;
    size_t count, capacity;
} trace_file;

/* Cuts the next field off `*rest`, without the spaces and quotes around it. NULL after the last. */
static char *next_field(char **rest)
{
    static const char padding[] = " \t\r\n\"";
    char *field = *rest;
    if (!field)
        return NULL;
    /* A comma between quotes belongs to the field. */
    for (bool quoted = false; **rest && (quoted || **rest != ','); ++*rest)
        quoted ^= **rest == '"';
    strsep(rest, ",");
    field += strspn(field, padding);
    for (size_t length = strlen(field); length > 0 && strchr(padding, field[length - 1]); length--)
        field[length - 1] = '\0';
    return field;
}

static void read_header(trace_file *file, char *text)
{
    unsigned seen = 0;
    for (const char *field; (field = next_field(&text)); file->width++) {
        for (size_t column = 0; column < COLUMNS; column++) {
            if (strcasecmp(field, column_names[column]) != 0)
                continue;
            if (seen & 1U << column)
                REJECT(file, "the header has the column '%s' twice", field);
            seen |= 1U << column;
            file->places[column] = file->width;
        }
    }
    for (size_t column = 0; column < COLUMNS; column++) {
        if (!(seen & 1U << column))
            REJECT(file, "no column '%s': a trace starts with the line id,lower,upper,size, with commas",
                   column_names[column]);
    }
}

static uint64_t read_number(const trace_file *file, const char *const *fields, size_t column)
{
    const char *text = fields[column];
    char *end;
    errno = 0;
    const uint64_t number = strtoull(text, &end, 10);
    if (!isdigit((unsigned char)*text) || *end)
        REJECT(file, "%s is '%.40s', but must be a whole number in plain digits", column_names[column], text);
    if (errno == ERANGE || (column == SIZE && number > LARGEST_BLOCK))
        REJECT(file, "%s %.40s is too large", column_names[column], text);
    return number;
}

static void read_block(trace_file *file, char *text)
{
    const char *fields[COLUMNS] = {"", "", "", ""};
    size_t width = 0;
    for (const char *field; (field = next_field(&text)); width++) {
        for (size_t column = 0; column < COLUMNS; column++) {
            if (file->places[column] == width)
                fields[column] = field;
        }
    }
    if (width != file->width)
        REJECT(file, "the header has %zu fields, but this line has %zu", file->width, width);
    const uint64_t lower = read_number(file, fields, LOWER), upper = read_number(file, fields, UPPER);
    const size_t full_size = (size_t)read_number(file, fields, SIZE);
    if (upper <= lower)
        REJECT(file, "upper (%s) must be above lower (%s)", fields[UPPER], fields[LOWER]);
    if (full_size == 0)
        REJECT(file, "size is %s, but must be at least 1", fields[SIZE]);

    if (file->count == file->capacity) {
        file->capacity = 2 * file->capacity + 1024;
        file->events = need(realloc(file->events, file->capacity * sizeof *file->events));
    }
    const uint32_t slot = (uint32_t)(file->count / 2);
    const size_t size = larger(full_size / file->shrink, 1);
    file->events[file->count++] = (timed_event){lower, {TAKE, slot, size}};
    file->events[file->count++] = (timed_event){upper, {RELEASE, slot, size}};
}

static void read_line(trace_file *file, char *text, size_t length)
{
    if (strlen(text) != length)
        REJECT(file, "%s", "this is not UTF-8 text: it holds a zero byte");
    const char *ending = text + strcspn(text, "\r");
    if (ending[strspn(ending, "\r\n")] != '\0')
        REJECT(file, "%s", "a line ends with CR alone: use LF or CRLF");
    if (file->line == 1 && strncmp(text, BYTE_ORDER_MARK, strlen(BYTE_ORDER_MARK)) == 0)
        text += strlen(BYTE_ORDER_MARK);
    if (text[strspn(text, " \t\r\n,")] == '\0')
        return;
    if (file->width == 0)
        read_header(file, text);
    else
        read_block(file, text);
}

static void read_lines(trace_file *file)
{
    FILE *stream = fopen(file->path, "rb");
    if (!stream)
        die("%s: %s", file->path, strerror(errno));
    char *text = NULL;
    size_t capacity = 0;
    for (ssize_t length; (length = getline(&text, &capacity, stream)) >= 0; file->line++)
        read_line(file, text, (size_t)length);
    if (ferror(stream))
        die("%s: %s", file->path, strerror(errno));
    free(text);
    fclose(stream);
}

/* At the same time, releases come first, and otherwise the order is the file's. */
static int compare_events(const void *left, const void *right)
{
    const timed_event *a = left, *b = right;
    if (a->time != b->time)
        return a->time < b->time ? -1 : 1;
    if (a->event.verb != b->event.verb)
        return a->event.verb == RELEASE ? -1 : 1;
    return (a->event.slot > b->event.slot) - (a->event.slot < b->event.slot);
}

script read_trace(const char *path, size_t shrink)
{
    trace_file file = {.path = path, .line = 1, .shrink = shrink};
    read_lines(&file);
    if (file.count == 0)
        REJECT(&file, "%s", "the trace ends without a block");
    qsort(file.events, file.count, sizeof *file.events, compare_events);

    script trace = {.steps = options.quick ? QUICK_STEPS : TRACE_STEPS, .slots = file.count / 2};
    size_t in_use = 0;
    for (size_t i = 0; i < file.count; i++) {
        const script_event event = file.events[i].event;
        append_event(&trace, event);
        in_use = event.verb == TAKE ? in_use + event.size : in_use - event.size;
        trace.peak = larger(trace.peak, in_use);
    }
    append_event(&trace, (script_event){.verb = END_STEP});
    free(file.events);
    return trace;
}
