/* Reads MessagePack. What is cut short reads as 0 or as no text, and leaves no input. */
#ifndef CHECK_HIP_MESSAGE_PACK_H
#define CHECK_HIP_MESSAGE_PACK_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

typedef struct {
    const unsigned char *start;
    size_t size;
} byte_span;

/* Empty if it does not fit. */
byte_span span_part(byte_span whole, uint64_t offset, uint64_t size);
bool span_is(byte_span span, const char *text);

/* A number, the items of an array or the pairs of a map, which then follow. */
uint64_t pack_read_count(byte_span *in);
byte_span pack_read_text(byte_span *in);
void pack_skip(byte_span *in);

#endif
