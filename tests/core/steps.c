#include "steps.h"

static char handles[128], written[64];

void *step(char letter)
{
    return &handles[(int)letter];
}

void note_step(void *handle)
{
    written[strlen(written)] = (char)((char *)handle - handles);
}

const char *steps_run(void)
{
    static char result[sizeof written];
    memcpy(result, written, sizeof result);
    memset(written, 0, sizeof written);
    return result;
}

void count_step(void *counter)
{
    ++*(size_t *)counter;
}
