#ifndef PLUGIN_H
#define PLUGIN_H

#include <stdbool.h>

/* The plugin exports one of these, as `plugin`. */
typedef struct {
    void *(*open_foreign_queue)(void);
    void (*close_foreign_queue)(void *queue);
    /* Begins and ends a root. True if all went well, and this is the first use since the plugin was loaded.
     */
    bool (*use)(void *queue);
} plugin_interface;

#endif
