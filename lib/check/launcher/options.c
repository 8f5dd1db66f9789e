#include "options.h"

#include <getopt.h>
#include <string.h>

#include "../grow.h"

static const char help[] =
    "Usage: gpuscope-check [OPTION]... PROGRAM [ARGUMENT]...\n"
    "Runs an OpenCL or HIP program and reports, on standard error, its leaks, double\n"
    "releases, uses after release, and memory that it freed under commands that use it.\n"
    "\n"
    "  --ignore=TEXT     drop findings with TEXT in one of their stacks; may be repeated\n"
    "  --quarantine=MIB  hold back this much freed memory, to recognise stale handles (64)\n"
    "  --require-calls   exit with 125 if no OpenCL or HIP call was seen\n"
    "  -h, --help        show this\n"
    "  --version         show the version\n"
    "\n"
    "Exit status: 23 after a finding, otherwise the program's own. 125 if the checker\n"
    "failed, 126 if the program cannot be run, 127 if it was not found.\n";

static _Noreturn void reject(const char *why)
{
    if (why)
        (void)fprintf(stderr, "gpuscope-check: %s\n", why);
    (void)fputs("Try 'gpuscope-check --help'.\n", stderr);
    exit(EXIT_CHECKER_FAILED);
}

static _Noreturn void show(const char *text)
{
    exit(fputs(text, stdout) < 0 || fflush(stdout) ? EXIT_CHECKER_FAILED : EXIT_SUCCESS);
}

static bool is_small_number(const char *text)
{
    size_t digits = strspn(text, "0123456789");
    return digits > 0 && digits < 10 && !text[digits];
}

options options_parse(int count, char **arguments)
{
    static const struct option known[] = {
        {"ignore", required_argument, NULL, 'i'},  {"quarantine", required_argument, NULL, 'q'},
        {"require-calls", no_argument, NULL, 'r'}, {"help", no_argument, NULL, 'h'},
        {"version", no_argument, NULL, 'v'},       {0},
    };
    options chosen = {.quarantine = "64"};
    for (int option; (option = getopt_long(count, arguments, "+h", known, NULL)) != -1;) {
        switch (option) {
        case 'i':
            if (!*optarg)
                reject("--ignore needs some text");
            chosen.ignored = grow(chosen.ignored, chosen.ignored_count, sizeof *chosen.ignored);
            chosen.ignored[chosen.ignored_count++] = optarg;
            break;
        case 'q':
            if (!is_small_number(optarg))
                reject("--quarantine needs a whole number of MiB");
            chosen.quarantine = optarg;
            break;
        case 'r':
            chosen.require_calls = true;
            break;
        case 'h':
            show(help);
        case 'v':
            show("gpuscope-check " CHECK_VERSION "\n");
        default:
            reject(NULL);
        }
    }
    if (optind >= count)
        reject("no program to run");
    chosen.command = arguments + optind;
    return chosen;
}
