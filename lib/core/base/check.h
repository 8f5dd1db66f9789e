/* Each rule about locks and states is an assertion. Only test builds have them. */
#ifndef GPUSCOPE_CHECK_H
#define GPUSCOPE_CHECK_H

#ifdef GPUSCOPE_ASSERTIONS
#undef NDEBUG
#include <assert.h>
#define ASSERT(condition) assert(condition)
#else
#define ASSERT(condition) ((void)sizeof(!(condition)))
#endif

#endif
