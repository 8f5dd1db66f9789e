#include "text.h"

#include <stdlib.h>
#include <string.h>

char *gpuscope_copy_text(const char *text)
{
    char *copy = text ? malloc(strlen(text) + 1) : NULL;
    return copy ? memcpy(copy, text, strlen(text) + 1) : NULL;
}

/* The length of the well-formed UTF-8 sequence at `bytes`, or 0. */
static size_t decode(const unsigned char *bytes, uint32_t *code)
{
    static const uint32_t least[] = {0, 0, 0x80, 0x800, 0x10000};
    const size_t length = *bytes < 0x80   ? 1
                          : *bytes < 0xc0 ? 0
                          : *bytes < 0xe0 ? 2
                          : *bytes < 0xf0 ? 3
                          : *bytes < 0xf8 ? 4
                                          : 0;
    *code = length == 1 ? *bytes : *bytes & 0x7fU >> length;
    for (size_t i = 1; i < length; i++) {
        if ((bytes[i] & 0xc0) != 0x80)
            return 0;
        *code = *code << 6 | (bytes[i] & 0x3fU);
    }
    const bool surrogate = *code >= 0xd800 && *code <= 0xdfff;
    return *code < least[length] || *code > 0x10ffff || surrogate ? 0 : length;
}

static void write_escaped(FILE *file, const char *text, bool quoted)
{
    for (const unsigned char *at = (const unsigned char *)text; *at;) {
        uint32_t code;
        const size_t length = decode(at, &code);
        if (length == 0)
            fputs("\\ufffd", file);
        else if (code < 0x20 || (code >= 0x7f && code < 0xa0))
            fprintf(file, "\\u%04x", (unsigned)code);
        else if (quoted && (code == '"' || code == '\\'))
            fprintf(file, "\\%c", (int)code);
        else
            fwrite(at, 1, length, file);
        at += length ? length : 1;
    }
}

void gpuscope_write_string(FILE *file, const char *text)
{
    fputs(text ? "\"" : "null", file);
    if (text) {
        write_escaped(file, text, true);
        fputc('"', file);
    }
}

void gpuscope_write_text(FILE *file, const char *text)
{
    write_escaped(file, text ? text : "?", false);
}
