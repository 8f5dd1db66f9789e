#include "text.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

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

static bool accept(const char **at, const char *token)
{
    *at += strspn(*at, " \r\n\t");
    const bool found = strncmp(*at, token, strlen(token)) == 0;
    *at += found ? strlen(token) : 0;
    return found;
}

static bool skip_string(const char **at)
{
    if (!accept(at, "\""))
        return false;
    for (; **at != '"'; ++*at) {
        if ((unsigned char)**at < 0x20)
            return false;
        if (**at == '\\' && (!*++*at || !strchr("\"\\/bfnrtu", **at)))
            return false;
    }
    ++*at;
    return true;
}

/* NOLINTNEXTLINE(misc-no-recursion) */
static bool skip_value(const char **at)
{
    const bool is_object = accept(at, "{");
    if (is_object || accept(at, "[")) {
        const char *end = is_object ? "}" : "]";
        if (accept(at, end))
            return true;
        do {
            if ((is_object && !(skip_string(at) && accept(at, ":"))) || !skip_value(at))
                return false;
        } while (accept(at, ","));
        return accept(at, end);
    }
    if (isdigit((unsigned char)**at)) {
        *at += strspn(*at, "0123456789.");
        return true;
    }
    return accept(at, "null") || skip_string(at);
}

bool is_json(const char *text)
{
    return skip_value(&text) && accept(&text, "") && !*text;
}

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

const char *scratch_path(const char *name)
{
    static char path[256];
    snprintf(path, sizeof path, "test %ld %s", (long)getpid(), name);
    return path;
}
