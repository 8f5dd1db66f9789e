/* The symbol by which gpuscope finds the checker. */
#include "../../check_hook.h"
#include "linker.h"

EXPORTED gpuscope_checker_source CHECKER_SOURCE;

const gpuscope_checker *CHECKER_SOURCE(void)
{
    gpuscope_checker_source *source =
        (gpuscope_checker_source *)linker_checker_function("gpuscope_check_hooks");
    return source ? source() : NULL;
}
