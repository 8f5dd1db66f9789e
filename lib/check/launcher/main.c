#include <errno.h>
#include <stdlib.h>

#include "child.h"
#include "environment.h"
#include "text.h"
#include "verdict.h"

int main(int count, char **arguments)
{
    (void)setvbuf(stderr, NULL, _IOLBF, 0);
    static options chosen;
    chosen = options_parse(count, arguments);
    char *directory = environment_prepare(&chosen);
    if (!directory)
        return EXIT_CHECKER_FAILED;

    child ended;
    if (!child_run(chosen.command, &ended)) {
        int status = errno == ENOENT ? EXIT_NOT_FOUND : EXIT_CANNOT_RUN;
        text_complain("run", chosen.command[0]);
        environment_clean_up(directory);
        return status;
    }
    verdict reached = verdict_reach(directory, ended, &chosen);
    environment_clean_up(directory);
    if (reached == VERDICT_FINDINGS)
        return EXIT_FINDING;
    if (reached == VERDICT_UNREADABLE || (reached == VERDICT_NO_CALLS && chosen.require_calls))
        return EXIT_CHECKER_FAILED;
    child_imitate(ended);
}
