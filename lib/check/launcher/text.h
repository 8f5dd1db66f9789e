#ifndef CHECK_TEXT_H
#define CHECK_TEXT_H

#include <stdio.h>

/* The caller frees the result. */
__attribute__((format(printf, 1, 2))) char *text_format(const char *format, ...);

/* Writes a name or path that came from outside, with its control characters spelt out. */
void text_write_plain(FILE *out, const char *text);

/* Says what failed, with errno's text. */
void text_complain(const char *action, const char *subject);

#endif
