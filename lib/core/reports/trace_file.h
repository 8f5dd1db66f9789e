/* The trace's file, which belongs to one process at a time and holds one JSON array. */
#ifndef GPUSCOPE_TRACE_FILE_H
#define GPUSCOPE_TRACE_FILE_H

#include <stdbool.h>
#include <stdio.h>

/* Goes on with the last array if `name` is the same as then. Says why on stderr if it fails. */
bool gpuscope_open_trace_file(const char *name);
void gpuscope_close_trace_file(bool forked);

/* What a thread writes between these is one piece of the array, and is flushed. A closed pipe raises no
 * signal. */
FILE *gpuscope_begin_event(void);
void gpuscope_end_event(void);

#endif
