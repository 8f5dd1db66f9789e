/* The trace that GPUSCOPE_TRACE asks for. One thread at a time calls these, with no lock held. */
#ifndef GPUSCOPE_TRACE_H
#define GPUSCOPE_TRACE_H

#include "base/observer.h"

/* Before the first root begins. NULL if there is to be no trace. */
const gpuscope_observer *gpuscope_open_trace(void);
/* After the last root has ended, or in a forked child, which never traces. */
void gpuscope_close_trace(bool forked);

#endif
