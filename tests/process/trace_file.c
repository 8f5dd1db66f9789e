#include "trace_file.h"

#include "child.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static FILE *trace;

void start_tracing(void)
{
    trace = tmpfile();
    REQUIRE(trace);
    char path[32];
    snprintf(path, sizeof path, "/dev/fd/%d", fileno(trace));
    setenv("GPUSCOPE_TRACE", path, 1);
}

static bool is_one_event(const char *line, const char *process)
{
    const char *found = strstr(line, process);
    return strncmp(line, "{\"ph\":", 6) == 0 && !strstr(line + 1, "{\"ph\":") && found && strchr(found, '}');
}

bool trace_is_intact(void)
{
    char process[32], line[1024], previous[sizeof line] = "";
    snprintf(process, sizeof process, "\"pid\":%ld,", (long)getpid());
    rewind(trace);
    if (!fgets(line, sizeof line, trace) || strcmp(line, "[\n") != 0)
        return false;
    /* Events carry the time in nanoseconds, so equal ones are copies. */
    while (fgets(line, sizeof line, trace) && is_one_event(line, process) && strcmp(line, previous) != 0)
        memcpy(previous, line, sizeof line);
    if (*previous && strcmp(line, "]\n") == 0 && fgetc(trace) == EOF)
        return true;
    printf("# the trace is damaged at: %.*s\n", (int)strcspn(line, "\n"), line);
    return false;
}
