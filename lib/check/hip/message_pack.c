#include "message_pack.h"

#include <string.h>

typedef enum {
    FORM_SCALAR,
    FORM_BYTES,
    FORM_ARRAY,
    FORM_MAP
} form;

typedef struct {
    form form;
    uint64_t number;
    byte_span bytes;
} item;

enum {
    FIRST_MAP = 0x80,
    FIRST_ARRAY = 0x90,
    FIRST_TEXT = 0xa0,
    FIRST_LONG = 0xc0,
    FIRST_NEGATIVE = 0xe0
};

/* The types from FIRST_LONG on: how many bytes their number takes, and what it counts. Metadata has no
 * extension types. */
static const struct {
    uint8_t width;
    form form;
} long_types[FIRST_NEGATIVE - FIRST_LONG] = {
    [0x04] = {1, FORM_BYTES}, {2, FORM_BYTES},           {4, FORM_BYTES},  [0x0a] = {4, FORM_SCALAR},
    {8, FORM_SCALAR},         [0x0c] = {1, FORM_SCALAR}, {2, FORM_SCALAR}, {4, FORM_SCALAR},
    {8, FORM_SCALAR},         [0x10] = {1, FORM_SCALAR}, {2, FORM_SCALAR}, {4, FORM_SCALAR},
    {8, FORM_SCALAR},         [0x19] = {1, FORM_BYTES},  {2, FORM_BYTES},  {4, FORM_BYTES},
    [0x1c] = {2, FORM_ARRAY}, {4, FORM_ARRAY},           {2, FORM_MAP},    {4, FORM_MAP},
};

byte_span span_part(byte_span whole, uint64_t offset, uint64_t size)
{
    const bool fits = offset <= whole.size && size <= whole.size - offset;
    return fits ? (byte_span){whole.start + offset, size} : (byte_span){whole.start, 0};
}

bool span_is(byte_span span, const char *text)
{
    return span.size == strlen(text) && memcmp(span.start, text, span.size) == 0;
}

static byte_span take(byte_span *in, uint64_t size)
{
    const byte_span taken = span_part(*in, 0, size);
    *in = span_part(*in, size, in->size - size);
    return taken;
}

static uint64_t take_number(byte_span *in, size_t width)
{
    const byte_span bytes = take(in, width);
    uint64_t number = 0;
    for (size_t i = 0; i < bytes.size; i++)
        number = number << 8 | bytes.start[i];
    return number;
}

static item read_item(byte_span *in)
{
    const uint64_t type = take_number(in, 1);
    item read = {FORM_SCALAR, type, {in->start, 0}};
    if (type >= FIRST_LONG && type < FIRST_NEGATIVE) {
        read.form = long_types[type - FIRST_LONG].form;
        read.number = take_number(in, long_types[type - FIRST_LONG].width);
    } else if (type >= FIRST_TEXT && type < FIRST_LONG) {
        read.form = FORM_BYTES;
        read.number = type - FIRST_TEXT;
    } else if (type >= FIRST_MAP && type < FIRST_TEXT) {
        read.form = type < FIRST_ARRAY ? FORM_MAP : FORM_ARRAY;
        read.number = type % 16;
    }
    if (read.form == FORM_BYTES)
        read.bytes = take(in, read.number);
    return read;
}

uint64_t pack_read_count(byte_span *in)
{
    return read_item(in).number;
}

byte_span pack_read_text(byte_span *in)
{
    return read_item(in).bytes;
}

void pack_skip(byte_span *in)
{
    for (uint64_t left = 1; left > 0 && in->size; left--) {
        const item read = read_item(in);
        if (read.form == FORM_ARRAY || read.form == FORM_MAP)
            left += read.form == FORM_MAP ? 2 * read.number : read.number;
    }
}
