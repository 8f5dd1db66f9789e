/* Users' text, made safe for a report or a trace. */
#ifndef GPUSCOPE_TEXT_H
#define GPUSCOPE_TEXT_H

#include <gpuscope/core.h>

/* NULL for NULL, or without memory. */
char *gpuscope_copy_text(const char *text);
/* Writes a JSON string, or `null`. Control characters are escaped, and what is not UTF-8 becomes U+FFFD. */
void gpuscope_write_string(FILE *file, const char *text);
/* The same without the quotes, for people. */
void gpuscope_write_text(FILE *file, const char *text);

#endif
