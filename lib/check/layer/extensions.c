#include "extensions.h"

#include <stdio.h>

#include "record.h"

typedef void (*any_function)(void);

// NOLINTBEGIN(bugprone-macro-parentheses): the lists bring their own
#define STATUS_CALL(function, parameters, ...) RESULT_CALL(cl_int, function, parameters, __VA_ARGS__)
#define RESULT_CALL(type, function, parameters, ...)                                                         \
    typedef type(CL_API_CALL *type_of_##function) parameters;                                                \
    static any_function next_##function;
// NOLINTEND(bugprone-macro-parentheses)
#include "../extension_calls.h"
#undef STATUS_CALL
#undef RESULT_CALL

#define NEXT(function) ((type_of_##function)next_##function)
#include "wrappers.h"

#include "../extension_calls.h"
#undef STATUS_CALL
#undef RESULT_CALL

static const struct {
    const char *name;
    any_function checked;
    any_function *next;
} followed[] = {
#define STATUS_CALL(function, ...) {#function, (any_function)checked_##function, &next_##function},
#define RESULT_CALL(type, function, ...) STATUS_CALL(function, __VA_ARGS__)
#include "../extension_calls.h"
};

/* What a function that is not followed may make, going by its name. */
static const struct {
    const char *prefix;
    const char *word;
    object_kind kind;
} makers[] = {
    {"clEnqueue", "", KIND_EVENT},         {"clImport", "", KIND_MEM},
    {"clCreateFrom", "", KIND_MEM},        {"clCreateBuffer", "", KIND_MEM},
    {"clCreateImage", "", KIND_MEM},       {"clCreate", "Event", KIND_EVENT},
    {"clCreate", "Program", KIND_PROGRAM}, {"clCreate", "Kernel", KIND_KERNEL},
    {"clCreate", "Queue", KIND_QUEUE},     {"clCreate", "Sampler", KIND_SAMPLER},
    {"clCreate", "Context", KIND_CONTEXT}, {"clCreate", "Device", KIND_DEVICE},
    {"cl", "MemAllocINTEL", KIND_SVM},     {"clSVMAlloc", "", KIND_SVM},
};

static void expect_unseen_objects(const char *name)
{
    for (size_t i = 0; i < sizeof makers / sizeof *makers; i++) {
        if (strncmp(name, makers[i].prefix, strlen(makers[i].prefix)) != 0 || !strstr(name, makers[i].word))
            continue;
        objects_distrust(makers[i].kind);
        (void)snprintf(record_ledger()->unfollowed_call, LEDGER_NAME_SIZE, "%s", name);
    }
}

void *extensions_intercept(const call *facts, void *address)
{
    any_function function;
    memcpy(&function, &address, sizeof function);
    for (size_t i = 0; i < sizeof followed / sizeof *followed; i++) {
        if (strcmp(followed[i].name, facts->function_name) != 0)
            continue;
        if (!*followed[i].next)
            *followed[i].next = function;
        /* One wrapper can stand for only one platform's function. */
        if (*followed[i].next == function) {
            memcpy(&address, &followed[i].checked, sizeof address);
            return address;
        }
    }
    expect_unseen_objects(facts->function_name);
    return address;
}
