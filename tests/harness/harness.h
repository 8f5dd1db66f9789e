/* A small test runner that prints TAP. With arguments, it runs only the tests whose names contain one.
 * It fails if any argument matches no test. */
#ifndef HARNESS_H
#define HARNESS_H

#include <gpuscope/core.h>

#include <string.h>

typedef struct test {
    const char *name;
    void (*run)(void);
    struct test *next;
} test;

void register_test(test *added);

#define TEST(promise)                                                                                        \
    static void promise(void);                                                                               \
    __attribute__((constructor)) static void register_##promise(void)                                        \
    {                                                                                                        \
        static test entry = {#promise, promise, NULL};                                                       \
        register_test(&entry);                                                                               \
    }                                                                                                        \
    static void promise(void)

/* A failed check marks the test and lets it go on, so that its arenas still end. */
#define CHECK(condition) check_that(!!(condition), GPUSCOPE_HERE, #condition)
#define CHECK_EQUAL(actual, expected)                                                                        \
    check_equal((long long)(actual), (long long)(expected), GPUSCOPE_HERE, #actual)
#define CHECK_CONTAINS(text, part) check_contains(text, part, GPUSCOPE_HERE)
/* The arena has this failure, whose message contains `part`. Clears it. */
#define CHECK_FAILURE(arena, status, part) check_failure(arena, status, part, GPUSCOPE_HERE)
#define SKIP_UNLESS(condition, reason)                                                                       \
    do {                                                                                                     \
        if (!(condition)) {                                                                                  \
            skip_test(reason);                                                                               \
            return;                                                                                          \
        }                                                                                                    \
    } while (0)

bool check_that(bool holds, const char *site, const char *text);
bool check_equal(long long actual, long long expected, const char *site, const char *text);
bool check_contains(const char *text, const char *part, const char *site);
bool check_failure(gpuscope_arena *arena, gpuscope_status status, const char *part, const char *site);
void skip_test(const char *reason);
bool was_skipped(void);
bool has_failed_check(void);

/* A root whose failures are counted instead of printed. A test fails if it leaves any unclaimed:
 * CHECK_FAILURE claims all so far, and so does claim_failures, which returns their number. */
gpuscope_arena *quiet_root(void);
int claim_failures(void);
/* The messages of the test's failures so far, a line each. */
const char *failure_log(void);
void clear_failure_log(void);

/* A program may set these, to run around each test. If `before_test` returns a reason, the test is skipped.
 */
extern const char *(*before_test)(void);
extern void (*after_test)(void);
/* Runs before main returns, while drivers are still whole. */
extern void (*after_all)(void);

/* A seeded generator. Returns a number below `bound`. */
uint32_t random_below(uint64_t *state, uint32_t bound);

#endif
