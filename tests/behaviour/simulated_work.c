/* Work on a double, which runs nothing until it is waited for. */
#include "device.h"

static char tokens[4096];
static work started;

bool can_hold = true;

work slow_work(void *on)
{
    started = (started + 1) % (work)sizeof tokens;
    sim_touch(on, &tokens[started], 0);
    return started;
}

work slow_write(void *on, const memory_type *type, void *memory, int value)
{
    (void)type;
    sim_touch(on, memory, value);
    return slow_work(on);
}

work quick_write(void *on, const memory_type *type, void *memory, int value)
{
    return slow_write(on, type, memory, value);
}

bool is_finished(work token)
{
    return !sim_in_use(&tokens[token]);
}

void check_value(void *on, const memory_type *type, void *memory, int value)
{
    slow_write(on, type, memory, value);
    finish(on);
}

void hold(void *on)
{
    slow_work(on);
}

void resume(void)
{
}

void forget_work(void)
{
}
