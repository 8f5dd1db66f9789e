/* Puts the spy between a program and OpenCL. Link it before the loader, or name it in LD_PRELOAD. */
#ifndef _GNU_SOURCE
#define _GNU_SOURCE
#endif
#include "../../lib/check/opencl/call.h"
#include "spy.h"

#include <dlfcn.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#define EXPORTED __attribute__((visibility("default")))

typedef void (*any_function)(void);

/* Above zero while the driver runs: what it calls then is its own business. */
static _Thread_local unsigned depth;

static any_function find_next(_Atomic(any_function) *cache, const char *name)
{
    any_function function = atomic_load(cache);
    if (function)
        return function;
    void *symbol = dlsym(RTLD_NEXT, name);
    /* --as-needed drops the loader from a program whose every call the spy defines. */
    if (!symbol)
        symbol = dlsym(dlopen("libOpenCL.so.1", RTLD_NOW | RTLD_GLOBAL), name);
    if (!symbol) {
        (void)fprintf(stderr, "spy: no OpenCL library has %s\n", name);
        abort();
    }
    memcpy(&function, &symbol, sizeof function);
    atomic_store(cache, function);
    return function;
}

static const void *subject_of(const call *facts)
{
    if (facts->effect == EFFECT_FREE_SVM && !facts->enqueues)
        return handle_at(facts->pointers[0], 0);
    return facts->effect == EFFECT_WAIT ? handle_at(facts->waits, 0) : call_subject(facts);
}

/* Retaining or releasing a root device does nothing. */
static bool is_counted(const call *facts)
{
    if (facts->uses[0].kind != KIND_DEVICE)
        return true;
    static _Atomic(any_function) cache;
    __typeof__(clGetDeviceInfo) *ask = (__typeof__(clGetDeviceInfo) *)find_next(&cache, "clGetDeviceInfo");
    cl_device_id parent = NULL;
    ask(call_subject(facts), CL_DEVICE_PARENT_DEVICE, sizeof(cl_device_id), &parent, NULL);
    return parent != NULL;
}

static long count_pointers(handle_list pointers)
{
    long count = 0;
    for (cl_uint i = 0; i < pointers.count; i++)
        count += handle_at(pointers, i) != NULL;
    return count;
}

/* Worked out before the call, while its handles and arrays are sure to exist. */
static long change_on_success(const call *facts)
{
    switch (facts->effect) {
    case EFFECT_CREATE:
    case EFFECT_CLONE:
    case EFFECT_LINK:
    case EFFECT_MAP:
    case EFFECT_MAP_SVM:
        return 1;
    case EFFECT_RETAIN:
        return is_counted(facts) ? 1 : 0;
    case EFFECT_RELEASE:
        return is_counted(facts) ? -1 : 0;
    case EFFECT_UNMAP:
    case EFFECT_UNMAP_SVM:
        return -1;
    case EFFECT_FREE_SVM:
        return facts->frees_by_callback ? 0 : -count_pointers(facts->pointers[0]);
    default:
        return 0;
    }
}

typedef struct {
    long change;
    cl_uint created;
} pending_call;

/* Returns the error to fail the call with. With none, `leave` must follow. */
static cl_int enter(const call *facts, cl_int usual_error, pending_call *pending)
{
    /* On NVIDIA the library's markers are barriers that give an event and wait for none. */
    const bool is_marker = facts->effect == EFFECT_BARRIER && facts->event && facts->waits.count == 0;
    cl_int error = depth ? CL_SUCCESS
                         : spy_enter(is_marker ? "clEnqueueMarkerWithWaitList" : facts->name,
                                     subject_of(facts), usual_error);
    if (error && facts->error)
        *facts->error = error;
    if (error || depth++)
        return error;
    pending->change = change_on_success(facts) + (facts->event != NULL);
    if (facts->effect == EFFECT_CREATE_MANY && !*facts->created.count)
        *facts->created.count = &pending->created;
    return CL_SUCCESS;
}

static void leave(const call *facts, const pending_call *pending, bool succeeded)
{
    if (--depth || !succeeded)
        return;
    bool made_many = facts->effect == EFFECT_CREATE_MANY && facts->created.items;
    spy_add_live(made_many ? (long)**facts->created.count : pending->change);
}

#define PREPARE(function, ...)                                                                               \
    static _Atomic(any_function) cache;                                                                      \
    __typeof__(function) *next = (__typeof__(function) *)find_next(&cache, #function);                       \
    const call facts = {.name = #function, __VA_ARGS__};                                                     \
    pending_call pending = {0}

// NOLINTBEGIN(bugprone-macro-parentheses): the lists bring their own
#define STATUS_CALL(function, parameters, arguments, ...)                                                    \
    EXPORTED cl_int CL_API_CALL function parameters                                                          \
    {                                                                                                        \
        PREPARE(function, __VA_ARGS__);                                                                      \
        cl_int status = enter(&facts, CL_OUT_OF_RESOURCES, &pending);                                        \
        if (status != CL_SUCCESS)                                                                            \
            return status;                                                                                   \
        status = next arguments;                                                                             \
        leave(&facts, &pending, status == CL_SUCCESS);                                                       \
        return status;                                                                                       \
    }

#define RESULT_CALL(type, function, parameters, arguments, ...)                                              \
    EXPORTED type CL_API_CALL function parameters                                                            \
    {                                                                                                        \
        PREPARE(function, __VA_ARGS__);                                                                      \
        if (enter(&facts, CL_OUT_OF_RESOURCES, &pending) != CL_SUCCESS)                                      \
            return NULL;                                                                                     \
        type result = next arguments;                                                                        \
        leave(&facts, &pending, result != NULL);                                                             \
        return result;                                                                                       \
    }

#define VOID_CALL(function, parameters, arguments, ...)                                                      \
    EXPORTED void CL_API_CALL function parameters                                                            \
    {                                                                                                        \
        PREPARE(function, __VA_ARGS__);                                                                      \
        enter(&facts, CL_SUCCESS, &pending);                                                                 \
        next arguments;                                                                                      \
        leave(&facts, &pending, true);                                                                       \
    }
// NOLINTEND(bugprone-macro-parentheses)

#include "../../lib/check/opencl/calls.h"

static bool prepend(const char *variable, const char *item, size_t length)
{
    const char *rest = getenv(variable);
    char *list = NULL;
    if (asprintf(&list, "%.*s%s%s", (int)length, item, rest && *rest ? ":" : "", rest ? rest : "") < 0)
        return false;
    bool done = setenv(variable, list, 1) == 0;
    free(list);
    return done;
}

/* oclgrind preloads its runtime ahead of everything, so no call would come here: start again, ahead of it. */
__attribute__((constructor)) static void get_ahead_of_oclgrind(int count, char **arguments)
{
    (void)count;
    static const char in_this_library;
    const char *preloaded = getenv("LD_PRELOAD");
    Dl_info self;
    Dl_info first;
    if (!preloaded || !dladdr(&in_this_library, &self) || !dladdr(dlsym(RTLD_DEFAULT, "clFlush"), &first) ||
        !strstr(first.dli_fname, "liboclgrind"))
        return;
    /* LD_PRELOAD splits at spaces too, so the directory goes into LD_LIBRARY_PATH. */
    const char *slash = strrchr(self.dli_fname, '/');
    const char *name = slash ? slash + 1 : self.dli_fname;
    if (strncmp(preloaded, name, strlen(name)) == 0) {
        (void)fprintf(stderr, "spy: cannot preload %s ahead of oclgrind\n", self.dli_fname);
        abort();
    }
    if ((!slash || prepend("LD_LIBRARY_PATH", self.dli_fname, (size_t)(name - self.dli_fname))) &&
        prepend("LD_PRELOAD", name, strlen(name)))
        execv("/proc/self/exe", arguments);
    perror("spy: cannot get ahead of oclgrind");
    abort();
}
