/* Sticky failures, their messages, and the handler. */
#include "base/text.h"
#include "scope.h"

#include <stdarg.h>
#include <stdlib.h>
#include <string.h>

enum {
    SHORT_MESSAGE = 512
};

const char *gpuscope_status_name(gpuscope_status status)
{
    static const char *const names[] = {
        [GPUSCOPE_OK] = "ok",
        [GPUSCOPE_OUT_OF_MEMORY] = "out of memory",
        [GPUSCOPE_OVER_BUDGET] = "over budget",
        [GPUSCOPE_NO_DEVICE] = "no device",
        [GPUSCOPE_UNSUPPORTED] = "unsupported",
        [GPUSCOPE_INVALID] = "invalid argument",
        [GPUSCOPE_BUILD_FAILED] = "build failed",
        [GPUSCOPE_IN_USE] = "still in use",
        [GPUSCOPE_RUNTIME_ERROR] = "runtime error",
        [GPUSCOPE_USER_ERROR] = "user error",
        [GPUSCOPE_LIBRARY_ERROR] = "library error",
    };
    return (size_t)status < sizeof names / sizeof *names ? names[status] : "unknown status";
}

void gpuscope_print_failure(gpuscope_status status, int native_error, const char *message, void *data)
{
    (void)status, (void)native_error, (void)data;
    fprintf(stderr, "gpuscope: %s\n", message);
}

static size_t printed(int length)
{
    return length < 0 ? 0 : (size_t)length;
}

/* Returns the length that the whole message needs. */
GPUSCOPE_PRINTF_(5, 0)
static size_t compose(char *text, size_t room, const gpuscope_call *call, const char *error_name,
                      const char *format, va_list arguments)
{
    size_t length = 0;
#define REST length < room ? text + length : NULL, length < room ? room - length : 0
    length += printed(snprintf(REST, "%s: %s: ", call->site ? call->site : "?", call->name));
    if (call->subject) {
        const char *site = site_of(call->subject);
        length += printed(snprintf(REST, "%s from %s: ", call->subject->kind->name, site ? site : "?"));
    }
    /* NOLINTNEXTLINE(clang-analyzer-valist.Uninitialized): each caller has started it */
    length += printed(vsnprintf(REST, format, arguments));
    if (error_name)
        length += printed(snprintf(REST, " failed with %s", error_name));
#undef REST
    return length;
}

/* Takes the message if this is the scope's first failure. Returns the settings to report it by. That of an
 * ARENA_SCOPE that has ended can be read in its block, but reaches neither its parent nor its successor. */
static gpuscope_settings stick(gpuscope_scope *scope, bool has_ended, gpuscope_cause cause, char **message)
{
    gpuscope_failure *failure = &scope->failure;
    lock_scope(scope);
    if (has_ended)
        scope->ended_blank = false;
    else if (failure->unreturned.status == GPUSCOPE_OK)
        failure->unreturned = cause;
    if (failure->status == GPUSCOPE_OK) {
        failure->cause = cause;
        failure->message = *message;
        *message = NULL;
        failure->status = cause.status;
    }
    const gpuscope_settings settings = scope->settings;
    unlock_scope(scope);
    return settings;
}

/* Such an arena stands for a failure that has been reported, or cannot be. */
static bool is_silent(const gpuscope_arena *arena)
{
    return (uintptr_t)arena == OUT_OF_MEMORY_HANDLE || gpuscope_is_inherited(arena);
}

GPUSCOPE_PRINTF_(4, 0)
static void raise_with(const gpuscope_call *call, gpuscope_cause cause, const char *error_name,
                       const char *format, va_list arguments)
{
    ASSERT_UNLOCKED();
    gpuscope_outcome *outcome = call->outcome;
    if (outcome && outcome->failure == GPUSCOPE_OK)
        outcome->failure = cause.status;
    if (call->subject)
        call->subject->flags |= RECORD_TROUBLED;
    char brief[SHORT_MESSAGE];
    va_list again;
    va_copy(again, arguments);
    const size_t size = compose(brief, sizeof brief, call, error_name, format, arguments) + 1;
    /* One copy for the arena and one for the handler, which runs while other threads may clear the arena. */
    char *kept = malloc(size);
    char *told = kept && size > sizeof brief ? malloc(size) : NULL;
    if (kept)
        compose(kept, size, call, error_name, format, again);
    va_end(again);
    if (told)
        memcpy(told, kept, size);

    gpuscope_scope *scope = find_readable(call->arena);
    const gpuscope_settings settings =
        scope ? stick(scope, !find_scope(call->arena), cause, &kept)
              : (gpuscope_settings){.handler =
                                        gpuscope_is_inherited(call->arena) ? NULL : gpuscope_print_failure};
    if (settings.handler)
        settings.handler(cause.status, cause.native, told ? told : brief, settings.handler_data);
    free(kept);
    free(told);
}

gpuscope_status gpuscope_raise(const gpuscope_call *call, gpuscope_status status, int native,
                               const char *format, ...)
{
    const gpuscope_backend *runtime = status == GPUSCOPE_LIBRARY_ERROR ? NULL : call->backend;
    if (runtime && native == 0)
        native = runtime->code_of(status, NULL);
    va_list arguments;
    va_start(arguments, format);
    raise_with(call, (gpuscope_cause){status, native, runtime}, NULL, format, arguments);
    va_end(arguments);
    return status;
}

bool gpuscope_check(const gpuscope_call *call, const gpuscope_backend *backend, int error, const char *format,
                    ...)
{
    if (error == 0)
        return true;
    char name[96];
    snprintf(name, sizeof name, "%s (%d)", backend->error_name(error), error);
    va_list arguments;
    va_start(arguments, format);
    raise_with(call, (gpuscope_cause){backend->status_of(error), error, backend}, name, format, arguments);
    va_end(arguments);
    return false;
}

static void note_missed_try(const gpuscope_arena *arena)
{
    gpuscope_scope *scope = find_scope(arena);
    if (!scope)
        return;
    scope->failure.missed_a_try = true;
    mark(scope, MARK_RELIES);
}

bool gpuscope_may_try_(const char *site, gpuscope_arena *arena)
{
    const bool is_ready = gpuscope_ready(GPUSCOPE_CALL("a try"));
    if (!is_ready)
        note_missed_try(arena);
    return is_ready;
}

bool gpuscope_tried(const gpuscope_call *call, long long code, const char *text)
{
    if (code == 0)
        return true;
    note_missed_try(call->arena);
    /* An unsigned status keeps its bits, and none becomes success. */
    const int native = (int)code != 0 ? (int)code : INT_MAX;
    if (call->backend)
        return gpuscope_check(call, call->backend, native, "%s", text);
    gpuscope_raise(call, GPUSCOPE_LIBRARY_ERROR, native, "%s failed with status %lld", text, code);
    return false;
}

bool gpuscope_tried_(const char *site, gpuscope_arena *arena, long long code, const char *text)
{
    return gpuscope_tried(GPUSCOPE_CALL("arena_try"), code, text);
}

gpuscope_status gpuscope_fail(const char *site, gpuscope_arena *arena, const char *format, ...)
{
    const gpuscope_call *call = GPUSCOPE_CALL("arena_fail");
    if (!gpuscope_usable(call))
        return gpuscope_refusal(arena);
    if (gpuscope_given(call, format, "format")) {
        va_list arguments;
        va_start(arguments, format);
        raise_with(call, (gpuscope_cause){.status = GPUSCOPE_USER_ERROR}, NULL, format, arguments);
        va_end(arguments);
    }
    return gpuscope_status_of(arena);
}

gpuscope_status gpuscope_out_of_memory(const gpuscope_call *call)
{
    return gpuscope_raise(call, GPUSCOPE_OUT_OF_MEMORY, 0, "out of host memory");
}

void gpuscope_left_alone(const gpuscope_call *call, gpuscope_record *record)
{
    gpuscope_raise(
        &(gpuscope_call){call->site, call->name, call->arena, call->backend, record, call->outcome},
        GPUSCOPE_IN_USE, 0, "left alone, since %s",
        record->flags & RECORD_UNDER_LEAK ? "something over it could not be released"
                                          : "the device's work could not be waited for");
    record->flags |= RECORD_NOT_OURS;
}

void gpuscope_orphan_failure(const gpuscope_call *call, gpuscope_scope *parent)
{
    const gpuscope_settings settings =
        parent ? gpuscope_settings_of(parent) : (gpuscope_settings){.handler = gpuscope_print_failure};
    /* The shared stand-in cannot know whether its end is checked, so the parent always hears. */
    gpuscope_leave_unreturned(parent, (gpuscope_cause){.status = GPUSCOPE_OUT_OF_MEMORY});
    char message[SHORT_MESSAGE];
    snprintf(message, sizeof message, "%s: %s: out of host memory", call->site ? call->site : "?",
             call->name);
    if (settings.handler)
        settings.handler(GPUSCOPE_OUT_OF_MEMORY, 0, message, settings.handler_data);
}

void gpuscope_inherit_failure(gpuscope_scope *child, gpuscope_scope *parent)
{
    lock_scope(parent);
    lock_scope(child);
    child->failure.cause = parent->failure.cause;
    child->failure.message = gpuscope_copy_text(parent->failure.message);
    child->failure.status = parent->failure.status;
    child->failure.is_inherited = child->failure.status != GPUSCOPE_OK;
    unlock_scope(child);
    unlock_scope(parent);
}

void gpuscope_add_to_message(gpuscope_scope *scope, const char *note)
{
    lock_scope(scope);
    char *message = scope->failure.message;
    const size_t length = message ? strlen(message) : 0, size = strlen(note) + 1;
    if (message && (message = realloc(message, length + size))) {
        memcpy(message + length, note, size);
        scope->failure.message = message;
    }
    unlock_scope(scope);
}

bool gpuscope_given(const gpuscope_call *call, const void *argument, const char *what)
{
    if (!argument)
        gpuscope_raise(call, GPUSCOPE_INVALID,
                       call->backend ? call->backend->code_of(GPUSCOPE_INVALID, what) : 0, "the %s is NULL",
                       what);
    return argument != NULL;
}

void *gpuscope_calloc(const gpuscope_call *call, size_t size)
{
    void *memory = calloc(1, size);
    if (!memory)
        gpuscope_out_of_memory(call);
    return memory;
}

bool gpuscope_usable(const gpuscope_call *call)
{
    if (find_scope(call->arena))
        return true;
    if (gpuscope_given(call, call->arena, "arena") && !is_silent(call->arena))
        gpuscope_raise(call, GPUSCOPE_INVALID, 0, "the arena has ended");
    return false;
}

bool gpuscope_ready(const gpuscope_call *call)
{
    const gpuscope_scope *scope = find_readable(call->arena);
    return (!scope || scope->failure.status == GPUSCOPE_OK) && gpuscope_usable(call);
}

gpuscope_status gpuscope_refusal(const gpuscope_arena *arena)
{
    return (uintptr_t)arena == OUT_OF_MEMORY_HANDLE ? GPUSCOPE_OUT_OF_MEMORY : GPUSCOPE_INVALID;
}

gpuscope_status gpuscope_status_of(const gpuscope_arena *arena)
{
    const gpuscope_scope *scope = find_readable(arena);
    return scope ? scope->failure.status : gpuscope_refusal(arena);
}

gpuscope_cause gpuscope_cause_of(gpuscope_scope *scope)
{
    lock_scope(scope);
    const gpuscope_cause cause = scope->failure.cause;
    unlock_scope(scope);
    return cause;
}

int gpuscope_native_error(const gpuscope_arena *arena)
{
    gpuscope_scope *scope = find_readable(arena);
    return scope ? gpuscope_cause_of(scope).native : 0;
}

const char *gpuscope_message(const gpuscope_arena *arena)
{
    gpuscope_scope *scope = find_readable(arena);
    if (!scope) {
        return !arena                         ? "the arena is NULL"
               : gpuscope_is_inherited(arena) ? "the arena belongs to the process that forked this one"
               : is_silent(arena)             ? "arena_begin: out of host memory"
                                              : "the arena has ended";
    }
    const gpuscope_failure *failure = &scope->failure;
    lock_scope(scope);
    const char *message = failure->status == GPUSCOPE_OK ? ""
                          : failure->message             ? failure->message
                                                         : gpuscope_status_name(failure->status);
    unlock_scope(scope);
    return message;
}

void gpuscope_clear_error(gpuscope_arena *arena)
{
    gpuscope_scope *scope = find_scope(arena);
    if (!scope)
        return;
    gpuscope_failure *failure = &scope->failure;
    lock_scope(scope);
    free(failure->message);
    failure->message = NULL;
    failure->cause = (gpuscope_cause){0};
    failure->status = GPUSCOPE_OK;
    failure->unreturned = failure->unreturned_by_children;
    failure->is_inherited = false;
    unlock_scope(scope);
}

gpuscope_cause gpuscope_take_unreturned(gpuscope_scope *scope, bool for_caller)
{
    gpuscope_failure *failure = &scope->failure;
    lock_scope(scope);
    const gpuscope_cause cause = for_caller && failure->is_inherited ? failure->cause : failure->unreturned;
    failure->unreturned = failure->unreturned_by_children = (gpuscope_cause){0};
    unlock_scope(scope);
    return cause;
}

void gpuscope_leave_unreturned(gpuscope_scope *parent, gpuscope_cause cause)
{
    if (!parent || cause.status == GPUSCOPE_OK)
        return;
    lock_scope(parent);
    if (parent->failure.unreturned.status == GPUSCOPE_OK)
        parent->failure.unreturned = cause;
    if (parent->failure.unreturned_by_children.status == GPUSCOPE_OK)
        parent->failure.unreturned_by_children = cause;
    unlock_scope(parent);
}
