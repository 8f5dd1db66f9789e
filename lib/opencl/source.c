/* Reads a program's source from a file.
 *
 * A driver gets only the text, so it cannot look beside the file for an #include. An -I tells it to, and also
 * keeps Mesa from answering out of a cache that does not see headers. But drivers look in the working
 * directory first, so an #include in quotes also gets the header's whole path. */
#define _XOPEN_SOURCE 700 /* NOLINT(bugprone-reserved-identifier): for realpath */
#include "opencl.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#ifdef __linux__
#include <fcntl.h>
#include <unistd.h>
#endif

#ifdef _WIN32
#define SEPARATORS "/\\"
#define realpath(path, whole) _fullpath(whole, path, PATH_MAX)
#else
#define SEPARATORS "/"
#endif

enum {
    LARGEST_SOURCE = 256 << 20
};

/* Editors write one, and not every compiler skips it. */
const char *gpuscope_cl_skip_byte_order_mark(const char *source)
{
    return strncmp(source, "\xef\xbb\xbf", 3) == 0 ? source + 3 : source;
}

/* Reads until the end, since a pipe has no size. Returns what is wrong, or NULL; `*text` is NULL without
 * memory. */
static const char *read_text(FILE *file, char **text)
{
    size_t size = 0;
    for (size_t room = 1 << 16;; room *= 2) {
        char *larger = realloc(*text, room + 2);
        if (!larger) {
            free(*text);
            return *text = NULL;
        }
        *text = larger;
        const size_t got = fread(larger + size, 1, room + 1 - size, file);
        if (ferror(file))
            return strerror(errno);
        if (memchr(larger + size, 0, got))
            return "it has a NUL byte, so it is a binary or UTF-16: save it as UTF-8";
        size += got;
        larger[size] = 0;
        if (size > LARGEST_SOURCE)
            return "it is larger than 256 MiB";
        if (size <= room)
            return NULL;
    }
}

/* The whole path of the file's folder. */
static bool find_folder(const char *path, char folder[PATH_MAX])
{
    size_t length = strlen(path);
    while (length > 0 && !strchr(SEPARATORS, path[length - 1]))
        length--;
    char given[PATH_MAX];
    return length < PATH_MAX - 1 && snprintf(given, sizeof given, "%.*s.", (int)length, path) > 0 &&
           realpath(given, folder);
}

static const char *skip_blanks(const char *text)
{
    return text + strspn(text, " \t\f\v");
}

/* If the line includes a name in quotes, returns where that starts. */
static const char *included_by(const char *line, size_t *length)
{
    line = skip_blanks(line);
    if (*line != '#' || strncmp(line = skip_blanks(line + 1), "include", strlen("include")) != 0 ||
        *(line = skip_blanks(line + strlen("include"))) != '"')
        return NULL;
    *length = strcspn(++line, "\"\r\n");
    return line[*length] == '"' && *length < PATH_MAX ? line : NULL;
}

/* A line break would end the directive, and the others would be a trigraph or end a comment. The -I must do
 * then. */
static bool stays_a_name(const char *path)
{
    return !strpbrk(path, "\r\n") && !strstr(path, "??") && !strstr(path, "*/") &&
           !(strchr(path, '"') && strchr(path, '>'));
}

static size_t put(char *text, size_t at, const char *added, size_t length)
{
    if (text)
        memcpy(text + at, added, length);
    return at + length;
}

/* Writes the source with whole paths, or only measures it if `text` is NULL. Stops short of `room`, since
 * files may appear in between. */
static size_t place_includes(const char *source, const char *folder, char *text, size_t room)
{
    /* A header's name has no escapes, so a folder with a quote needs the other brackets. */
    const char *brackets = strchr(folder, '"') ? "<>" : "\"\"";
    size_t size = 0;
    const char *copied = source, *const end = source + strlen(source);
    for (const char *line = gpuscope_cl_skip_byte_order_mark(source); *line; line += strspn(line, "\r\n")) {
        size_t length = 0;
        const char *name = included_by(line, &length);
        line += strcspn(line, "\r\n");
        char header[2 * PATH_MAX + 2];
        struct stat facts;
        if (!name || strchr(SEPARATORS, *name) ||
            snprintf(header, sizeof header, "%s/%.*s", folder, (int)length, name) < 0 ||
            !stays_a_name(header) || stat(header, &facts) != 0 || S_ISDIR(facts.st_mode) ||
            size + (size_t)(end - copied) + strlen(folder) + 1 > room)
            continue;
        size = put(text, size, copied, (size_t)(name - 1 - copied));
        size = put(text, size, &brackets[0], 1);
        size = put(text, size, header, strlen(header));
        size = put(text, size, &brackets[1], 1);
        copied = name + length + 1;
    }
    return put(text, size, copied, (size_t)(end - copied));
}

/* The source is used up. */
static char *with_includes_placed(const gpuscope_call *call, char *source, const char *folder)
{
    const size_t size = place_includes(source, folder, NULL, 2 * (size_t)LARGEST_SOURCE);
    if (size == strlen(source))
        return source;
    char *text = core.calloc(call, size + 1);
    if (text)
        place_includes(source, folder, text, size);
    free(source);
    return text;
}

static bool is_blank(const char *source)
{
    source = gpuscope_cl_skip_byte_order_mark(source);
    return !source[strspn(source, " \t\f\v\r\n")];
}

static char *read_source(const gpuscope_call *call, const char *path)
{
    char *source = NULL;
    FILE *file = fopen(path, "rb");
    const char *trouble = file ? read_text(file, &source) : strerror(errno);
    if (file)
        fclose(file);
    if (trouble)
        core.raise(call, GPUSCOPE_BUILD_FAILED, 0, "cannot read %s: %s", path, trouble);
    else if (!source)
        core.raise(call, GPUSCOPE_OUT_OF_MEMORY, 0, "out of host memory for %s", path);
    else if (is_blank(source))
        core.raise(call, GPUSCOPE_BUILD_FAILED, 0, "%s is empty", path);
    else
        return source;
    free(source);
    return NULL;
}

/* Several drivers split their options at every space, quoted or not. So on Linux such a folder goes by the
 * name of a descriptor. */
static bool add_include_option(const gpuscope_call *call, gpuscope_cl_source *source, const char *folder)
{
    const char *quote = strpbrk(folder, " \t\n\v\f\r\"'\\") ? "\"" : "";
#ifdef __linux__
    char alias[32];
    if (*quote) {
        if ((source->folder = open(folder, O_RDONLY | O_DIRECTORY | O_CLOEXEC)) < 0)
            return true;
        snprintf(alias, sizeof alias, "/proc/self/fd/%d", source->folder);
        folder = alias;
        quote = "";
    }
#endif
    const char *given = source->options ? source->options : "";
    const size_t size = strlen(given) + strlen(folder) + sizeof " -I \"\"";
    if (!(source->options = source->made_options = core.calloc(call, size)))
        return false;
    snprintf(source->made_options, size, "%s%s-I %s%s%s", given, *given ? " " : "", quote, folder, quote);
    return true;
}

bool gpuscope_cl_open_source(const gpuscope_call *call, const char *path, const char *options,
                             gpuscope_cl_source *source)
{
    char folder[PATH_MAX];
    *source = (gpuscope_cl_source){read_source(call, path), options, .folder = -1};
    if (!source->text || !strstr(source->text, "include") || !find_folder(path, folder))
        return source->text != NULL;
    source->text = with_includes_placed(call, source->text, folder);
    return source->text && add_include_option(call, source, folder);
}

void gpuscope_cl_close_source(gpuscope_cl_source *source)
{
    free(source->text);
    free(source->made_options);
#ifdef __linux__
    if (source->folder >= 0)
        close(source->folder);
#endif
}
