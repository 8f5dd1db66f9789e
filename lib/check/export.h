/* For functions that cross between libraries. */
#ifndef CHECK_EXPORT_H
#define CHECK_EXPORT_H

#define EXPORTED __attribute__((visibility("default")))

typedef void (*any_function)(void);

#endif
