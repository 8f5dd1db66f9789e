/* Reads back what the library wrote. */
#ifndef HARNESS_TEXT_H
#define HARNESS_TEXT_H

#include <gpuscope/core.h>

/* Each result is valid until the next call. */
const char *report_of(gpuscope_arena *arena, gpuscope_format format);
const char *contents_of(const char *path);

/* Whether the text is one well-formed JSON object or array, with no key twice. A build without Jansson cannot
 * tell: the test goes on, and unless another check fails it is skipped for this reason. */
#define NO_JSON_PARSER "no Jansson to parse its JSON; its other checks passed"
bool is_json(const char *text);
size_t occurrences(const char *text, const char *part);

/* NULL unsets it. */
void set_variable(const char *name, const char *value);
const char *temporary_folder(void);
/* A path in that folder, with a space in it, that no other test process uses. */
const char *scratch_path(const char *name);

#endif
