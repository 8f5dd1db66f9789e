#ifndef TRACE_FILE_H
#define TRACE_FILE_H

#include <stdbool.h>

/* Sets GPUSCOPE_TRACE to a temporary file, which goes with the process. */
void start_tracing(void);
/* Whether that file is one closed array of events, all from this process, with none of them written twice. */
bool trace_is_intact(void);

#endif
