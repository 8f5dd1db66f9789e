/* Reads back what the library wrote. */
#ifndef HARNESS_TEXT_H
#define HARNESS_TEXT_H

#include <gpuscope/core.h>

/* Each result is valid until the next call. */
const char *report_of(gpuscope_arena *arena, gpuscope_format format);
const char *contents_of(const char *path);

/* Whether the text is one well-formed JSON value. */
bool is_json(const char *text);
size_t occurrences(const char *text, const char *part);

/* NULL unsets it. */
void set_variable(const char *name, const char *value);
/* The name of a file in the working directory that no other test process uses. */
const char *scratch_path(const char *name);

#endif
