#include "harness.h"

#include <stdatomic.h>

const char *(*before_test)(void);
void (*after_test)(void);
void (*after_all)(void);

static test *first, **last = &first;
static atomic_bool failed;
static const char *skip_reason;
static atomic_int failures;
static char log_text[1 << 17];
static atomic_flag log_lock = ATOMIC_FLAG_INIT;

void register_test(test *added)
{
    *last = added;
    last = &added->next;
}

bool check_that(bool holds, const char *site, const char *text)
{
    if (!holds) {
        printf("# %s: not so: %s\n", site, text);
        failed = true;
    }
    return holds;
}

bool check_equal(long long actual, long long expected, const char *site, const char *text)
{
    if (actual != expected) {
        printf("# %s: %s is %lld, not %lld\n", site, text, actual, expected);
        failed = true;
    }
    return actual == expected;
}

static void print_comment(const char *text)
{
    for (size_t length; *text; text += length + (text[length] != 0)) {
        length = strcspn(text, "\n");
        printf("#   %.*s\n", (int)length, text);
    }
}

bool check_contains(const char *text, const char *part, const char *site)
{
    if (strstr(text, part))
        return true;
    printf("# %s: \"%s\" is not in:\n", site, part);
    print_comment(text);
    failed = true;
    return false;
}

bool check_failure(gpuscope_arena *arena, gpuscope_status status, const char *part, const char *site)
{
    bool holds = check_equal(arena_status(arena), status, site, "the status");
    holds &= check_contains(arena_message(arena), part, site);
    holds &= check_that(claim_failures() > 0, site, "the handler heard of it");
    arena_clear_error(arena);
    return holds;
}

void skip_test(const char *reason)
{
    skip_reason = reason;
}

bool was_skipped(void)
{
    return skip_reason != NULL;
}

static void count_failure(gpuscope_status status, int native_error, const char *message, void *data)
{
    (void)status, (void)native_error, (void)data;
    failures++;
    while (atomic_flag_test_and_set(&log_lock)) {
    }
    size_t used = strlen(log_text);
    snprintf(log_text + used, sizeof log_text - used, "%s\n", message);
    atomic_flag_clear(&log_lock);
}

gpuscope_arena *quiet_root(void)
{
    gpuscope_arena *root = arena_begin(NULL);
    arena_set_handler(root, count_failure, NULL);
    return root;
}

int claim_failures(void)
{
    return atomic_exchange(&failures, 0);
}

const char *failure_log(void)
{
    return log_text;
}

void clear_failure_log(void)
{
    log_text[0] = 0;
}

bool has_failed_check(void)
{
    return failed;
}

uint32_t random_below(uint64_t *state, uint32_t bound)
{
    *state = *state * 6364136223846793005U + 1442695040888963407U;
    return (uint32_t)((*state >> 32) * bound >> 32);
}

static bool is_chosen(const test *candidate, int argc, char **argv)
{
    for (int i = 1; i < argc; i++) {
        if (strstr(candidate->name, argv[i]))
            return true;
    }
    return argc < 2;
}

static bool matches_a_test(const char *filter)
{
    const test *candidate = first;
    while (candidate && !strstr(candidate->name, filter))
        candidate = candidate->next;
    return candidate != NULL;
}

static void run(const test *current)
{
    failed = false;
    clear_failure_log();
    skip_reason = before_test ? before_test() : NULL;
    if (!skip_reason)
        current->run();
    if (after_test)
        after_test();
    if (!check_equal(claim_failures(), 0, current->name, "the number of unexpected failures") || failed)
        print_comment(log_text);
}

int main(int argc, char **argv)
{
    for (int i = 1; i < argc; i++) {
        if (!matches_a_test(argv[i])) {
            printf("Bail out! No test has \"%s\" in its name.\n", argv[i]);
            return 2;
        }
    }
    int count = 0, status = 0;
    for (const test *current = first; current; current = current->next) {
        if (!is_chosen(current, argc, argv))
            continue;
        run(current);
        bool skipped = skip_reason && !failed;
        printf("%sok %d - %s%s%s\n", failed ? "not " : "", ++count, current->name, skipped ? " # SKIP " : "",
               skipped ? skip_reason : "");
        fflush(stdout);
        status |= failed;
    }
    if (after_all)
        after_all();
    printf("1..%d\n", count);
    return status || count == 0;
}
