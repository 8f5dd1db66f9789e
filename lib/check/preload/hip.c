/* Stands in for HIP's functions, for programs that link them and for those that ask dlsym. */
#include <dlfcn.h>
#include <string.h>

#include "linker.h"

/* A stand-in is exported under AMD's versions alone, and none is its default. So only code that was linked
 * with the runtime binds to it: not a weak reference, nor a loader's variable of the same name. */
// clang-format off
#define UNDER(function, version) __asm__(".symver stand_in_" #function ", " #function "@hip_" #version);
#define EXPORT_AS(function) \
    UNDER(function, 4.2) UNDER(function, 4.3) UNDER(function, 4.4) UNDER(function, 4.5) UNDER(function, 5.0) \
    UNDER(function, 5.1) UNDER(function, 5.2) UNDER(function, 5.3) UNDER(function, 5.5) UNDER(function, 5.6) \
    UNDER(function, 6.0) UNDER(function, 6.1) UNDER(function, 6.2) UNDER(function, 6.3) UNDER(function, 6.4) \
    UNDER(function, 6.5) UNDER(function, 7.0) UNDER(function, 7.1) UNDER(function, 7.2)
// clang-format on

static any_function route(hip_call_number number);

// NOLINTBEGIN(bugprone-macro-parentheses): the lists bring their own
#define HIP_CALL(function, parameters, arguments, ...)                                                       \
    EXPORTED hipError_t stand_in_##function parameters;                                                      \
    EXPORT_AS(function)                                                                                      \
    hipError_t stand_in_##function parameters                                                                \
    {                                                                                                        \
        hipError_t(*next) parameters = (hipError_t(*) parameters)route(NUMBER_OF_##function);                \
        return next ? next arguments : hipErrorNotSupported;                                                 \
    }
// NOLINTEND(bugprone-macro-parentheses)
#include "../hip/calls.h"
#undef HIP_CALL

static any_function cached(_Atomic(any_function) *known, any_function (*find)(const char *), const char *name)
{
    if (!*known)
        *known = find(name);
    return *known;
}

#define NEXT(function, known)                                                                                \
    ((__typeof__(stand_in_##function) *)cached(known, gpuscope_preload_find_next, #function))
#define CHECKER(function, known) ((__typeof__(function) *)cached(known, linker_checker_function, #function))

/* The compiler makes these two calls for the kernels that `<<<>>>` launches. */
EXPORTED void *stand_in___hipRegisterFatBinary(const void *wrapper);
EXPORTED void stand_in___hipRegisterFunction(void *binary, const void *handle, char *symbol, const char *name,
                                             unsigned limit, void *thread, void *block, void *block_size,
                                             void *grid_size, int *wave_size);
EXPORT_AS(__hipRegisterFatBinary)
EXPORT_AS(__hipRegisterFunction)

void *stand_in___hipRegisterFatBinary(const void *wrapper)
{
    static _Atomic(any_function) next, note;
    void *binary = NEXT(__hipRegisterFatBinary, &next)(wrapper);
    if (CHECKER(gpuscope_check_note_binary, &note))
        CHECKER(gpuscope_check_note_binary, &note)(binary, wrapper);
    return binary;
}

void stand_in___hipRegisterFunction(void *binary, const void *handle, char *symbol, const char *name,
                                    unsigned limit, void *thread, void *block, void *block_size,
                                    void *grid_size, int *wave_size)
{
    static _Atomic(any_function) next, note;
    NEXT(__hipRegisterFunction, &next)
    (binary, handle, symbol, name, limit, thread, block, block_size, grid_size, wave_size);
    if (CHECKER(gpuscope_check_note_function, &note))
        CHECKER(gpuscope_check_note_function, &note)(binary, handle, name);
}

static const struct {
    const char *name;
    any_function function;
} stand_ins[] = {
#define HIP_CALL(function, ...) {#function, (any_function)stand_in_##function},
#include "../hip/calls.h"
    HIP_CALL(__hipRegisterFatBinary, ) HIP_CALL(__hipRegisterFunction, )};

static _Atomic(any_function) routes[HIP_CALL_COUNT];
static atomic_bool is_routed;

/* All at the first call: a later one may be on a thread that a destructor waits for, while that holds the
 * linker's lock. */
__attribute__((cold)) static void route_all(void)
{
    static _Atomic(any_function) attach;
    any_function functions[HIP_CALL_COUNT];
    for (size_t i = 0; i < HIP_CALL_COUNT; i++)
        functions[i] = gpuscope_preload_find_next(stand_ins[i].name);
    if (CHECKER(gpuscope_check_attach_hip, &attach))
        CHECKER(gpuscope_check_attach_hip, &attach)(functions);
    for (size_t i = 0; i < HIP_CALL_COUNT; i++)
        routes[i] = functions[i];
    is_routed = true;
}

static any_function route(hip_call_number number)
{
    if (!is_routed)
        route_all();
    return routes[number];
}

static bool may_name_hip(const char *name)
{
    return strncmp(name, "hip", 3) == 0 || strncmp(name, "__hip", 5) == 0;
}

/* NULL unless dlsym would give the runtime's own function, and there is a stand-in for it. */
__attribute__((noinline)) static void *find_stand_in(void *handle, const char *name)
{
    for (size_t i = 0; may_name_hip(name) && i < sizeof stand_ins / sizeof *stand_ins; i++) {
        const any_function found =
            strcmp(stand_ins[i].name, name) == 0 ? linker_function(handle, name) : NULL;
        if (found && found == gpuscope_preload_find_next(name))
            return __extension__(void *) stand_ins[i].function;
    }
    return NULL;
}

/* RTLD_NEXT and RTLD_DEFAULT go by the return address, so the real one must get a tail call. */
EXPORTED void *dlsym(void *restrict handle, const char *restrict name)
{
    /* The real one would skip the stand-ins, since they have no default version. */
    const bool is_passed = handle == RTLD_NEXT &&
                           !(may_name_hip(name) && linker_is_next_after(__builtin_return_address(0), name));
    void *stand_in = is_passed ? NULL : find_stand_in(handle, name);
    return stand_in ? stand_in : linker_real_dlsym()(handle, name);
}
