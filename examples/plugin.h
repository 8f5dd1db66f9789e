/* The interface between a host and its plugins. The host knows nothing of OpenCL or arenas. */
#ifndef PLUGIN_H
#define PLUGIN_H

#include <stddef.h>

typedef enum {
    PLUGIN_OK,
    PLUGIN_FAILED,
    PLUGIN_UNAVAILABLE
} plugin_status;

typedef struct plugin_instance plugin_instance;

typedef struct {
    /* Stores NULL on failure, and leaves nothing to destroy. */
    plugin_status (*create)(plugin_instance **instance, const float *taps, unsigned tap_count);
    /* Filters `length` samples in place. A failure leaves the instance usable. */
    plugin_status (*process)(plugin_instance *instance, float *samples, size_t length);
    plugin_status (*destroy)(plugin_instance *instance);
} plugin_interface;

/* Every plugin defines this. */
extern const plugin_interface plugin;

#endif
