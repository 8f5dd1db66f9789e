#include "text.h"

#include <ctype.h>
#include <errno.h>
#include <stdarg.h>
#include <string.h>

#include "../grow.h"

char *text_format(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    char *text = NULL;
    must_succeed(vasprintf(&text, format, arguments));
    va_end(arguments);
    return text;
}

void text_write_plain(FILE *out, const char *text)
{
    for (; *text; text++) {
        unsigned char byte = (unsigned char)*text;
        (void)fprintf(out, iscntrl(byte) ? "\\x%02x" : "%c", byte);
    }
}

void text_complain(const char *action, const char *subject)
{
    const char *reason = strerror(errno);
    (void)fprintf(stderr, "gpuscope-check: cannot %s ", action);
    text_write_plain(stderr, subject);
    (void)fprintf(stderr, ": %s\n", reason);
}
