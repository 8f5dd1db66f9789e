#include "text.h"

#include "harness.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#ifdef HAVE_JANSSON
#include <jansson.h>
#endif

static const char *read_and_close(FILE *file)
{
    static char text[1 << 20];
    size_t size = 0;
    if (file) {
        rewind(file);
        size = fread(text, 1, sizeof text - 1, file);
        fclose(file);
    }
    text[size] = 0;
    return text;
}

const char *report_of(gpuscope_arena *arena, gpuscope_format format)
{
    FILE *file = tmpfile();
    arena_report(arena, file, format);
    return read_and_close(file);
}

const char *contents_of(const char *path)
{
    return read_and_close(fopen(path, "rb"));
}

#ifdef HAVE_JANSSON
bool is_json(const char *text)
{
    json_error_t error;
    json_t *value = json_loads(text, JSON_REJECT_DUPLICATES, &error);
    if (!value)
        printf("# not JSON, at byte %d: %s\n", error.position, error.text);
    json_decref(value);
    return value != NULL;
}
#else
bool is_json(const char *text)
{
    (void)text;
    skip_test(NO_JSON_PARSER);
    return true;
}
#endif

size_t occurrences(const char *text, const char *part)
{
    size_t count = 0;
    for (; (text = strstr(text, part)); text++)
        count++;
    return count;
}

void set_variable(const char *name, const char *value)
{
#ifdef _WIN32
    _putenv_s(name, value ? value : "");
#else
    if (value)
        setenv(name, value, 1);
    else
        unsetenv(name);
#endif
}

const char *temporary_folder(void)
{
#ifdef _WIN32
    const char *folder = getenv("TEMP");
#else
    const char *folder = getenv("TMPDIR");
#endif
    return folder && *folder ? folder : "/tmp";
}

const char *scratch_path(const char *name)
{
    static char path[1024];
    snprintf(path, sizeof path, "%s/gpuscope test %ld %s", temporary_folder(), (long)getpid(), name);
    return path;
}
