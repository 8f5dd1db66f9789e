/* Makes chosen host allocations fail, in code that is linked with --wrap for each function here.
 *
 * MALLOC_FAIL=N fails the Nth allocation, and MALLOC_FAIL=N+ that one and all after it. MALLOC_SUMMARY=FILE
 * gets "calls=N injected=NAME|none live=N" at exit, as from the spy. The examples have one thread. */
#include <errno.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>

// NOLINTBEGIN(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp): the linker chose these names
void *__real_malloc(size_t size);
void *__real_calloc(size_t count, size_t size);
void *__real_realloc(void *memory, size_t size);
int __real_posix_memalign(void **memory, size_t alignment, size_t size);
void __real_free(void *memory);

static unsigned long calls;
static unsigned long first_to_fail;
static bool forever;
static const char *injected;
static long live;

static bool must_fail(const char *name)
{
    calls++;
    if (calls == first_to_fail)
        injected = name;
    return calls == first_to_fail || (injected && forever);
}

static void *counted(void *memory)
{
    live += memory != NULL;
    return memory;
}

void *__wrap_malloc(size_t size)
{
    return must_fail("malloc") ? NULL : counted(__real_malloc(size));
}

void *__wrap_calloc(size_t count, size_t size)
{
    return must_fail("calloc") ? NULL : counted(__real_calloc(count, size));
}

void *__wrap_realloc(void *memory, size_t size)
{
    if (must_fail("realloc"))
        return NULL;
    return memory ? __real_realloc(memory, size) : counted(__real_realloc(NULL, size));
}

int __wrap_posix_memalign(void **memory, size_t alignment, size_t size)
{
    const int error = must_fail("posix_memalign") ? ENOMEM : __real_posix_memalign(memory, alignment, size);
    live += error == 0;
    return error;
}

void __wrap_free(void *memory)
{
    live -= memory != NULL;
    __real_free(memory);
}
// NOLINTEND(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp)

__attribute__((constructor)) static void read_environment(void)
{
    const char *request = getenv("MALLOC_FAIL");
    if (!request)
        return;
    char *suffix = NULL;
    first_to_fail = strtoul(request, &suffix, 10);
    forever = *suffix == '+';
}

__attribute__((destructor)) static void write_summary(void)
{
    const char *path = getenv("MALLOC_SUMMARY");
    FILE *file = path ? fopen(path, "w") : NULL;
    if (!file)
        return;
    (void)fprintf(file, "calls=%lu injected=%s live=%ld\n", calls, injected ? injected : "none", live);
    (void)fclose(file);
}
