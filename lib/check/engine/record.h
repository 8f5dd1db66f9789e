/* Writes this process's ledger. */
#ifndef CHECK_RECORD_H
#define CHECK_RECORD_H

#include <stddef.h>

#include "../ledger.h"

/* Opens it on first use. */
ledger *record_ledger(void);

/* The same id for the same name, by address, and the same return addresses. Zero if the ledger is full. */
site_id record_site(const char *call_name, void *const *stack, uint32_t depth);

tally_id record_add(ledger_case what, size_t bytes);
void record_subtract(tally_id tally, size_t bytes);

void record_call(void);
/* Needs no lock. */
void record_loader_shutdown(void);

/* The call may use memory in a way that the checker cannot follow. */
void record_unfollowed_user(const char *call_name);

#endif
