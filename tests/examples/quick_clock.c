/* A clock that gains a second whenever it is read, for code that is linked with --wrap=clock_gettime. The
 * library polls some fences for a limited time, and with this the nth call is the same one in every run. */
#include <time.h>

// NOLINTNEXTLINE(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp): the linker chose this name
int __wrap_clock_gettime(clockid_t clock, struct timespec *now)
{
    static time_t seconds;
    (void)clock;
    *now = (struct timespec){.tv_sec = ++seconds};
    return 0;
}
