/* Turns each entry of a call table into a function CHECKED(NAME), which passes the call on to NEXT(NAME). */
#include "passage.h"

#define BEGIN_VISIT(function, ...)                                                                           \
    const call facts = {.name = #function, __VA_ARGS__};                                                     \
    cl_visit current = {.facts = &facts, .common.origin = ORIGIN(facts.name)}

// NOLINTBEGIN(bugprone-macro-parentheses): the lists bring their own
#define STATUS_CALL(function, parameters, arguments, ...)                                                    \
    static cl_int CL_API_CALL CHECKED(function) parameters                                                   \
    {                                                                                                        \
        BEGIN_VISIT(function, __VA_ARGS__);                                                                  \
        if (!passage_begin(&current))                                                                        \
            return current.status;                                                                           \
        cl_int status;                                                                                       \
        do                                                                                                   \
            status = NEXT(function) arguments;                                                               \
        while (passage_end(&current, status, NULL));                                                         \
        return status;                                                                                       \
    }

#define RESULT_CALL(type, function, parameters, arguments, ...)                                              \
    static type CL_API_CALL CHECKED(function) parameters                                                     \
    {                                                                                                        \
        BEGIN_VISIT(function, __VA_ARGS__);                                                                  \
        if (!passage_begin(&current))                                                                        \
            return NULL;                                                                                     \
        void *result;                                                                                        \
        do                                                                                                   \
            result = NEXT(function) arguments;                                                               \
        while (passage_end(&current, status_of_result(&facts, result), result));                             \
        return result;                                                                                       \
    }

#define VOID_CALL(function, parameters, arguments, ...)                                                      \
    static void CL_API_CALL CHECKED(function) parameters                                                     \
    {                                                                                                        \
        BEGIN_VISIT(function, __VA_ARGS__);                                                                  \
        if (!passage_begin(&current))                                                                        \
            return;                                                                                          \
        NEXT(function) arguments;                                                                            \
        passage_end(&current, CL_SUCCESS, NULL);                                                             \
    }
// NOLINTEND(bugprone-macro-parentheses)

/* A call that gives no reason for its failure may have lacked memory. */
static inline cl_int status_of_result(const call *facts, const void *result)
{
    if (result)
        return CL_SUCCESS;
    return facts->error && *facts->error != CL_SUCCESS ? *facts->error : CL_OUT_OF_RESOURCES;
}
