/* Stands in for HIP's functions, for programs that link them and for those that ask dlsym. */
#include <dlfcn.h>
#include <string.h>

#include "../hip/call.h"
#include "linker.h"

#define TEXT(name) #name
#define TEXT_OF(macro) TEXT(macro)

static any_function route(_Atomic(any_function) *known, const char *checked_name, const char *name)
{
    any_function function = *known;
    if (!function)
        *known = function = linker_checker_function(checked_name);
    return function || !name ? function : next_function(known, name);
}

// NOLINTBEGIN(bugprone-macro-parentheses): the lists bring their own
#define HIP_CALL(function, parameters, arguments, ...)                                                       \
    EXPORTED hipError_t function parameters;                                                                 \
    hipError_t function parameters                                                                           \
    {                                                                                                        \
        static _Atomic(any_function) known;                                                                  \
        hipError_t(*checked) parameters =                                                                    \
            (hipError_t(*) parameters)route(&known, TEXT_OF(CHECKED_HIP(function)), #function);              \
        return checked ? checked arguments : hipErrorNotSupported;                                           \
    }
// NOLINTEND(bugprone-macro-parentheses)
#include "../hip/calls.h"
#undef HIP_CALL

#define CHECKER(name, known) ((__typeof__(CHECKED_HIP(name)) *)route(known, TEXT_OF(CHECKED_HIP(name)), NULL))

/* The compiler makes these two calls for the kernels that `<<<>>>` launches. */
// NOLINTBEGIN(bugprone-reserved-identifier)
EXPORTED void *__hipRegisterFatBinary(const void *wrapper);
EXPORTED void __hipRegisterFunction(void *binary, const void *handle, char *symbol, const char *name,
                                    unsigned limit, void *thread, void *block, void *block_size,
                                    void *grid_size, int *wave_size);

void *__hipRegisterFatBinary(const void *wrapper)
{
    static _Atomic(any_function) next, note;
    void *binary = ((__typeof__(__hipRegisterFatBinary) *)next_function(&next, __func__))(wrapper);
    if (CHECKER(note_binary, &note))
        CHECKER(note_binary, &note)(binary, wrapper);
    return binary;
}

void __hipRegisterFunction(void *binary, const void *handle, char *symbol, const char *name, unsigned limit,
                           void *thread, void *block, void *block_size, void *grid_size, int *wave_size)
{
    static _Atomic(any_function) next, note;
    ((__typeof__(__hipRegisterFunction) *)next_function(&next, __func__))(
        binary, handle, symbol, name, limit, thread, block, block_size, grid_size, wave_size);
    if (CHECKER(note_function, &note))
        CHECKER(note_function, &note)(binary, handle, name);
}
// NOLINTEND(bugprone-reserved-identifier)

static const struct {
    const char *name;
    any_function function;
} stand_ins[] = {
#define HIP_CALL(function, ...) {#function, (any_function)(function)},
#include "../hip/calls.h"
    HIP_CALL(__hipRegisterFatBinary, ) HIP_CALL(__hipRegisterFunction, )};

static any_function stand_in_for(const char *name)
{
    for (size_t i = 0; (*name == 'h' || *name == '_') && i < sizeof stand_ins / sizeof *stand_ins; i++)
        if (strcmp(stand_ins[i].name, name) == 0)
            return stand_ins[i].function;
    return NULL;
}

/* A program that asks whether there is such a function gets the answer that it would get alone. */
__attribute__((noinline)) static void *look_up(void *handle, const char *name, any_function stand_in)
{
    const any_function next = gpuscope_preload_find_next(name);
    any_function found = linker_function(handle, name);
    if (found == stand_in && !next)
        found = linker_function(RTLD_NEXT, name);
    return __extension__(void *)(found && found == next ? stand_in : found);
}

/* RTLD_NEXT and RTLD_DEFAULT go by the return address, so the real one must get a tail call. */
EXPORTED void *dlsym(void *restrict handle, const char *restrict name)
{
    const any_function stand_in = handle == RTLD_NEXT ? NULL : stand_in_for(name);
    return stand_in ? look_up(handle, name, stand_in) : linker_real_dlsym()(handle, name);
}
