#include "tripwire.h"

#include "spy.h"

#include <stdatomic.h>
#include <stdio.h>
#include <unistd.h>

static _Thread_local bool is_armed;
static atomic_bool connected;

static void trip(const char *name)
{
    if (is_armed) {
        dprintf(STDOUT_FILENO, "# %s was called\n", name);
        _exit(1);
    }
}

void arm_tripwire(bool armed)
{
    is_armed = armed;
}

void guarded_clean_up(void *data)
{
    (void)data;
    trip("a clean-up");
}

bool tripwire_is_connected(void)
{
    return connected;
}

int spy_enter(const char *name, const void *subject, int usual_error)
{
    (void)subject, (void)usual_error;
    connected = true;
    trip(name);
    return 0;
}
