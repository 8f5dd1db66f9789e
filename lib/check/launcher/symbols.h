/* Turns a ledger's stacks into source lines. */
#ifndef CHECK_SYMBOLS_H
#define CHECK_SYMBOLS_H

#include <stdio.h>

#include "../ledger.h"

/* One line for each frame, from the caller of the runtime out to main. */
void symbols_write_stack(FILE *out, const ledger *book, const ledger_site *site);

/* Whether a frame is in a shared library whose file name begins with `start`. */
bool symbols_has_library(const ledger *book, const ledger_site *site, const char *start);

#endif
