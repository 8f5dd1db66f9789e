/** Arenas, errors, ownership and reports.
 *
 * An arena owns resources and child arenas, and releases them when it ends. A call that fails tells the
 * handler, which by default writes to stderr, and leaves the arena failed: see `arena_status`. A call on an
 * arena that has ended gives `GPUSCOPE_INVALID`. Every call on a live arena is safe from any thread. A call
 * waits for a device only where its description says so, to make room for an allocation, or to release what
 * it could not record.
 *
 * Three words say which queues or streams an arena waits for. Its *own* are those that it or its descendants
 * made, adopted, borrowed or passed to a call; naming one inside a try does not count. Those *around* it are
 * the ones that its ancestors got in that way, unless another thread was the last to pass one to the library.
 * The *known* ones are those of any live arena.
 *
 * Each `arena_x(...)` is a macro for `gpuscope_x(GPUSCOPE_HERE, ...)`, or for `gpuscope_x(...)` where the
 * function takes no `site`. Define `GPUSCOPE_NO_SHORT_NAMES` to keep only the prefixed forms. */
#ifndef GPUSCOPE_CORE_H
#define GPUSCOPE_CORE_H

#include <gpuscope/macros.h>

#include <limits.h>
#include <stdio.h>

#ifdef __cplusplus
extern "C" {
#endif

/** The current call site, as `"file:line"`. A `site` is copied. */
#define GPUSCOPE_HERE __FILE__ ":" GPUSCOPE_EXPAND_(__LINE__)

/** An owner of resources and of child arenas. At most about 16 million can be alive or pending, or 262,000
 * with 32-bit pointers. */
typedef struct gpuscope_arena gpuscope_arena;

/** What went wrong. `arena_native_error` and `arena_message` say more. */
typedef enum gpuscope_status {
    GPUSCOPE_OK = 0,
    GPUSCOPE_OUT_OF_MEMORY, /* on the host or the device, in either runtime */
    GPUSCOPE_OVER_BUDGET,   /* see arena_set_budget */
    GPUSCOPE_NO_DEVICE,     /* no runtime, driver or device */
    GPUSCOPE_UNSUPPORTED,   /* the device lacks the feature */
    GPUSCOPE_INVALID,       /* a bad argument, or a handle that the arena does not own */
    GPUSCOPE_BUILD_FAILED,  /* a program or module could not be read, built or loaded */
    GPUSCOPE_IN_USE,        /* left alone, because the device may still use it */
    GPUSCOPE_RUNTIME_ERROR, /* any other error of OpenCL or HIP */
    GPUSCOPE_USER_ERROR,    /* see arena_fail */
    GPUSCOPE_LIBRARY_ERROR  /* another library's status: see arena_try */
} gpuscope_status;

/* # Beginning and ending */

/** Begins an arena: a child of `parent`, or a root if that is NULL. End a root yourself; a child that you do
 * not end goes with its parent. A child inherits its parent's settings.
 *
 * Never returns NULL. Out of memory, or under a parent that has failed or ended, it returns an arena that has
 * already failed. */
GPUSCOPE_API_ gpuscope_arena *gpuscope_begin(const char *site, gpuscope_arena *parent);

/** Ends the arena's children, waits for the work that its contents need, and releases them newest first. Each
 * constructor says what its kind needs. OK means that the clean-ups have run and the waits are over. Those
 * block as the raw wait would, also behind a user event. NULL does nothing.
 *
 * It goes on past failures, and returns the first: the arena's own, or a child's that no end has returned
 * yet, as when an `ARENA_SCOPE` is left.
 *
 * In two cases the contents stay with the parent. One is an end inside a HIP stream capture. The other is a
 * failed arena while an arena's user event is unset in its context, which ends as by `arena_end_async`. */
GPUSCOPE_API_ gpuscope_status gpuscope_end(const char *site, gpuscope_arena *arena);

/** Ends the arena without waiting. Its contents stay *pending* in the parent until their work is done, and
 * `arena_collect` or the parent's end releases them. Blocks only on a root, or at the pending limit. Returns
 * the first failure so far; later ones go to the parent's end. */
GPUSCOPE_API_ gpuscope_status gpuscope_end_async(const char *site, gpuscope_arena *arena);

/** Completes the pending ends of the arena's children whose work is done, and returns their first failure. It
 * also frees the idle memory that earlier ends left pending. It can block: it runs clean-ups, and waits for
 * work that they queue, and a HIP free waits for the device. */
GPUSCOPE_API_ gpuscope_status gpuscope_collect(const char *site, gpuscope_arena *arena);

/** Does all that `arena_end` does and returns the same, but leaves the arena live and empty, with its
 * settings and no failure. */
GPUSCOPE_API_ gpuscope_status gpuscope_reset(const char *site, gpuscope_arena *arena);

GPUSCOPE_API_ gpuscope_arena *gpuscope_scope_begin_(const char *site, gpuscope_arena *parent,
                                                    const char *name);
GPUSCOPE_API_ void gpuscope_scope_exit_(gpuscope_arena *const *arena);
GPUSCOPE_API_ bool gpuscope_may_try_(const char *site, gpuscope_arena *arena);

#ifndef __cplusplus
/** Declares the arena `name`, which ends as by `arena_end` on every way out of the block except `longjmp`.
 * Its failure then goes to the parent's end. Ending it by hand first is fine, and its error stays readable
 * until the block is left. A `goto` or `switch` past it does not compile. In C it needs the `cleanup`
 * attribute of gcc and clang. */
#define GPUSCOPE_SCOPE(name, parent)                                                                         \
    GPUSCOPE_NO_JUMP_PAST_(name)                                                                             \
    gpuscope_arena *const name __attribute__((cleanup(gpuscope_scope_exit_), unused)) =                      \
        gpuscope_scope_begin_(GPUSCOPE_HERE, parent, #name)
#else
struct gpuscope_guard_ {
    gpuscope_arena *const arena;
    explicit gpuscope_guard_(gpuscope_arena *begun) : arena(begun)
    {
    }
    gpuscope_guard_(const gpuscope_guard_ &) = delete;
    ~gpuscope_guard_()
    {
        gpuscope_scope_exit_(&arena);
    }
};
#define GPUSCOPE_SCOPE(name, parent)                                                                         \
    gpuscope_arena *const name = gpuscope_scope_begin_(GPUSCOPE_HERE, parent, #name);                        \
    const gpuscope_guard_ gpuscope_guard_of_##name(name)
#endif

/* # Errors */

/** The arena's first failure. While there is one, constructors return NULL, and tries and launches are
 * skipped. Adopting, deferring, releasing and ending still work. */
GPUSCOPE_API_ gpuscope_status gpuscope_status_of(const gpuscope_arena *arena);

/** The code behind the arena's failure. For an OpenCL or HIP call that is the `cl_int` or `hipError_t` that
 * the raw call gave or would give, and for `GPUSCOPE_LIBRARY_ERROR` it is that library's status. Any other
 * failure, such as that of `arena_fail`, has the code 0. So to return a code, use `arena_cl_end` or
 * `arena_hip_end`. */
GPUSCOPE_API_ int gpuscope_native_error(const gpuscope_arena *arena);

/** The failure's call site, call and cause, or "" if there is none. The text is the arena's, and lasts until
 * that is cleared, reset or ended. */
GPUSCOPE_API_ const char *gpuscope_message(const gpuscope_arena *arena);

/** Forgets the arena's own failure, so that the program can fall back and go on. */
GPUSCOPE_API_ void gpuscope_clear_error(gpuscope_arena *arena);

/** Fails the arena with `GPUSCOPE_USER_ERROR` and a message in the format of `printf`. Returns the arena's
 * status, which is the earlier failure if there was one. */
GPUSCOPE_API_ gpuscope_status gpuscope_fail(const char *site, gpuscope_arena *arena, const char *format, ...)
    GPUSCOPE_PRINTF_(3, 4);

GPUSCOPE_API_ bool gpuscope_tried_(const char *site, gpuscope_arena *arena, long long code, const char *text);

/** `arena_try(arena, call)` makes a call of any library whose success is 0, unless the arena has failed. True
 * on success; any other status fails the arena with `GPUSCOPE_LIBRARY_ERROR`. After a call that failed or was
 * skipped, the end waits for the arena's own queues and those around it, since that call may have been the
 * wait. The call may have template commas, and return an `enum class`.
 *
 * Every try and launch evaluates `arena` twice. One that is skipped does not evaluate its other arguments. */
#define gpuscope_try(arena, ...) GPUSCOPE_ANY_TRY_(arena, #__VA_ARGS__, __VA_ARGS__)
#define GPUSCOPE_ANY_TRY_(arena, text, ...)                                                                  \
    GPUSCOPE_TRY_(arena, gpuscope_tried_(GPUSCOPE_HERE, arena, GPUSCOPE_CODE_(__VA_ARGS__), text))

/** A status in a few words, such as "out of memory". */
GPUSCOPE_API_ const char *gpuscope_status_name(gpuscope_status status);

/** Hears of each failure once, on the thread that met it, with no lock held. `message` is valid during the
 * call. It must not end an arena. */
typedef void gpuscope_handler(gpuscope_status status, int native_error, const char *message, void *data);

/** Replaces the handler that writes to stderr, for the arena and children begun from now on. NULL is silent.
 * `data` stays the caller's, and must outlive those arenas. */
GPUSCOPE_API_ void gpuscope_set_handler(gpuscope_arena *arena, gpuscope_handler *handler, void *data);

/* # Ownership */

/** Runs `clean_up(data)` in its turn at the end, after a wait on the arena's own queues and those around it.
 * If that wait fails, the step is reported and does not run. `data` is its handle for `arena_release`,
 * `arena_move` and `arena_detach`, unless it is NULL.
 *
 * Works on a failed arena too. If the step cannot be recorded, it runs at once, after a wait, and this call
 * returns that failure. */
GPUSCOPE_API_ gpuscope_status gpuscope_defer(const char *site, gpuscope_arena *arena,
                                             void (*clean_up)(void *), void *data);

/** `arena_defer` without the wait, for a step that frees nothing that a device uses. It always runs. */
GPUSCOPE_API_ gpuscope_status gpuscope_defer_nowait(const char *site, gpuscope_arena *arena,
                                                    void (*clean_up)(void *), void *data);

/** What must be done before a resource of `arena_own` is destroyed. */
typedef enum gpuscope_after {
    GPUSCOPE_AFTER_SCOPE,      /* the work on the arena's own queues and those around it */
    GPUSCOPE_AFTER_ALL_QUEUES, /* the work on every known queue that is not capturing */
    GPUSCOPE_AFTER_NOTHING
} gpuscope_after;

/** The options of `arena_own`, given as designated initialisers. Zero is the default. */
typedef struct gpuscope_own_options {
    const char *name GPUSCOPE_ZERO_; /* its kind in reports and counters; by default the name of `destroy` */
    size_t size GPUSCOPE_ZERO_;      /* counts in budgets, counters and the pending limit */
    bool is_view GPUSCOPE_ZERO_;     /* `size` does not count, and is only for `destroy` */
    gpuscope_after after GPUSCOPE_ZERO_;
    void *stream GPUSCOPE_ZERO_; /* see arena_hip_own */
    char unused_ GPUSCOPE_ZERO_;
} gpuscope_own_options;

GPUSCOPE_API_ void *gpuscope_own_(const char *site, gpuscope_arena *arena, uintptr_t handle,
                                  gpuscope_destroyer_ destroy, const char *text,
                                  gpuscope_own_options options);

/** `arena_own(arena, handle, destroy, options...)` owns a resource of any library, on no device, and returns
 * the handle as a `void *`. `handle` is a pointer, or an integer that is no wider. `destroy` takes the
 * handle, its address, or the handle and `size`. It must queue no work and make no arena call. If it returns
 * a status other than 0, that is a failure. Like a clean-up, it has run when the end returns OK. If the arena
 * has an older resource with the same handle, that one outlives this one. In C it needs gcc or clang.
 *
 * It works on a failed arena too, and over the budget, where it also fails the arena. The result is NULL in
 * these cases. A handle of NULL or 0 does nothing, unless it has a `size`: that is `GPUSCOPE_OUT_OF_MEMORY`.
 * One that cannot be recorded is destroyed at once. One that the arena has already, with the same `destroy`,
 * is `GPUSCOPE_INVALID`. */
#define gpuscope_own(arena, handle, ...) GPUSCOPE_OWN_(arena, handle, __VA_ARGS__, )
#define GPUSCOPE_OWN_(arena, ...)                                                                            \
    gpuscope_own_(GPUSCOPE_HERE, arena, GPUSCOPE_CUSTOM_(struct gpuscope_no_context_ *, __VA_ARGS__))

/** Releases one resource now, by the rules of `arena_end`, so it may block. One that others depend on goes
 * with the last of them. A handle that the arena does not own is `GPUSCOPE_INVALID`, and is left alone. NULL
 * does nothing. Finding the handle is O(1). Works on a failed arena too.
 *
 * Mappings, textures and surfaces have release calls of their own. This call, `arena_move`, `arena_detach`
 * and `arena_label` do not find them. */
GPUSCOPE_API_ gpuscope_status gpuscope_release(const char *site, gpuscope_arena *arena, const void *handle);

/** Makes a resource the newest of `to`, together with the clean-ups that have it as their data. `from`'s own
 * queues become `to`'s own too, so that its end waits for them. NULL does nothing. If `from` does not own the
 * handle, or `to`'s budget has no room, `from` fails and the resource stays where it is.
 *
 * The OpenCL queues that `from` borrowed stay borrowed while the resource lives. For scratch or async memory
 * so do the HIP streams, which must then outlive it. The first move between two arenas takes time in
 * proportion to `from`'s queues. */
GPUSCOPE_API_ gpuscope_status gpuscope_move(const char *site, gpuscope_arena *from, gpuscope_arena *to,
                                            const void *handle);

/** `arena_move` for all resources, in their order, unless `from` has failed: then it moves none and returns
 * that failure. So a scope can build something and hand it over only on success. A live child of `from`,
 * other than `to`, is `GPUSCOPE_INVALID`. */
GPUSCOPE_API_ gpuscope_status gpuscope_move_all(const char *site, gpuscope_arena *from, gpuscope_arena *to);

/** Gives a resource back to the caller, who must release it. A deferred clean-up is cancelled. NULL does
 * nothing. O(1).
 *
 * These are `GPUSCOPE_INVALID`, and stay the arena's: `arena_cl_host` memory, a row of events, scratch that
 * is a pointer, a view of scratch, a graph with a tie, and anything that another resource depends on, unless
 * it has a reference count and is not scratch. */
GPUSCOPE_API_ gpuscope_status gpuscope_detach(const char *site, gpuscope_arena *arena, const void *handle);

/* # Settings */

/** Flags for `arena_set_flags`. */
enum gpuscope_flag {
    GPUSCOPE_WAIT_FOR_BUFFERS = 1, /* wait before a buffer goes, for drivers that free a busy one at once */
    GPUSCOPE_CONFINE_SVM = 2,      /* SVM and arena_cl_host memory are used on the arena's own queues only */
    GPUSCOPE_CONFINE_SCRATCH = 4   /* scratch is used on the arena's own queues only */
};

/** Replaces the flags, for what the arena acquires from now on, and for children begun from now on. */
GPUSCOPE_API_ void gpuscope_set_flags(gpuscope_arena *arena, unsigned flags);

/** Limits the bytes that the arena and its descendants hold. An allocation past the limit first waits for
 * pending ends that would make room, and otherwise fails with `GPUSCOPE_OVER_BUDGET`. An adoption past it
 * fails the arena too, but the resource is owned. `SIZE_MAX` lifts the limit. Setting the first budget of an
 * arena that has children is `GPUSCOPE_INVALID`. */
GPUSCOPE_API_ gpuscope_status gpuscope_set_budget(const char *site, gpuscope_arena *arena, size_t bytes);

/** Bounds the memory that has been given up while the device may still use it. Over the limit, an end or a
 * request for scratch waits for the oldest. The default is 128 MiB, and later children inherit it.
 *
 * The limit holds for each of these apart: the arena's pending children, what ends left pending in one
 * context, the released buffers of one queue, and the scratch of one queue that awaits other queues. */
GPUSCOPE_API_ void gpuscope_set_pending_limit(gpuscope_arena *arena, size_t bytes);

/** Caps the bytes that the scratch pools hold on each device, for the whole process, until its last root
 * ends. If a device holds more already, this trims it, and so may wait. The default is `GPUSCOPE_POOL_LIMIT`
 * in the environment, such as `512M`, or else `SIZE_MAX`.
 *
 * Scratch that does not fit under the cap is still served, and goes back to the driver after its use. To
 * refuse it, set a budget. */
GPUSCOPE_API_ void gpuscope_set_pool_limit(const char *site, gpuscope_arena *arena, size_t bytes);

/** Gives back to the driver the idle memory of every pool in the process, and what ends left pending. Waits
 * for work that still uses it, unless a user event or a capture is in the way. The pools also forget their
 * peak, so they grow again only as far as later work needs. */
GPUSCOPE_API_ void gpuscope_trim(const char *site, gpuscope_arena *arena);

/* # Reports */

/** Names a resource in reports, or the arena itself if `handle` is NULL. The text is copied. A handle that
 * the arena does not own is `GPUSCOPE_INVALID`. */
GPUSCOPE_API_ gpuscope_status gpuscope_label(const char *site, gpuscope_arena *arena, const void *handle,
                                             const char *label);

/** The form of a report. */
typedef enum gpuscope_format {
    GPUSCOPE_TEXT,
    GPUSCOPE_JSON
} gpuscope_format;

/** Writes the tree under the arena, with each resource's kind, size, label and call site, then the counters.
 * The file is flushed and left open. One that cannot be written is `GPUSCOPE_INVALID`. Works on a failed
 * arena too. */
GPUSCOPE_API_ gpuscope_status gpuscope_report(const char *site, gpuscope_arena *arena, FILE *file,
                                              gpuscope_format format);

/** What is held from the driver, of one kind of resource or of all. Idle scratch in a pool counts too. */
typedef struct gpuscope_tally {
    char kind[24];
    size_t objects, peak_objects;
    size_t bytes, peak_bytes;
} gpuscope_tally;

/** The counters of one device. What belongs to no device, such as an event slot, counts under "host". */
typedef struct gpuscope_device_counters {
    char device[96];
    gpuscope_tally total;
    gpuscope_tally kinds[24];
    size_t kind_count;
    uint64_t pool_hits, pool_misses;
    size_t pool_bytes;       /* held by the pools, in use or idle */
    size_t pool_in_use;      /* asked for by live and pending scopes */
    size_t pool_peak_in_use; /* since the last trim. The pools hold at most 1.5 times this. */
    size_t pending_bytes;    /* in pending ends, or released and not yet known to be idle */
    uint64_t waits, wait_nanoseconds;
} gpuscope_device_counters;

/** Fills in up to `capacity` devices in the order of their first use, and returns how many there are, or 0
 * for an arena that has ended. `devices` may be NULL. The counters cover the whole process, and are reset
 * when its last root ends. */
GPUSCOPE_API_ size_t gpuscope_counters(const gpuscope_arena *arena, gpuscope_device_counters *devices,
                                       size_t capacity);

#ifdef __cplusplus
}
#endif

#ifndef GPUSCOPE_NO_SHORT_NAMES
#define ARENA_SCOPE(name, parent) GPUSCOPE_SCOPE(name, parent)
#define arena_begin(...) gpuscope_begin(GPUSCOPE_HERE, __VA_ARGS__)
#define arena_end(...) gpuscope_end(GPUSCOPE_HERE, __VA_ARGS__)
#define arena_end_async(...) gpuscope_end_async(GPUSCOPE_HERE, __VA_ARGS__)
#define arena_collect(...) gpuscope_collect(GPUSCOPE_HERE, __VA_ARGS__)
#define arena_reset(...) gpuscope_reset(GPUSCOPE_HERE, __VA_ARGS__)
#define arena_status(...) gpuscope_status_of(__VA_ARGS__)
#define arena_native_error(...) gpuscope_native_error(__VA_ARGS__)
#define arena_message(...) gpuscope_message(__VA_ARGS__)
#define arena_clear_error(...) gpuscope_clear_error(__VA_ARGS__)
#define arena_fail(...) gpuscope_fail(GPUSCOPE_HERE, __VA_ARGS__)
#define arena_try(arena, ...) GPUSCOPE_ANY_TRY_(arena, #__VA_ARGS__, __VA_ARGS__)
#define arena_set_handler(...) gpuscope_set_handler(__VA_ARGS__)
#define arena_defer(...) gpuscope_defer(GPUSCOPE_HERE, __VA_ARGS__)
#define arena_defer_nowait(...) gpuscope_defer_nowait(GPUSCOPE_HERE, __VA_ARGS__)
#define arena_own(arena, handle, ...) GPUSCOPE_OWN_(arena, handle, __VA_ARGS__, )
#define arena_release(...) gpuscope_release(GPUSCOPE_HERE, __VA_ARGS__)
#define arena_move(...) gpuscope_move(GPUSCOPE_HERE, __VA_ARGS__)
#define arena_move_all(...) gpuscope_move_all(GPUSCOPE_HERE, __VA_ARGS__)
#define arena_detach(...) gpuscope_detach(GPUSCOPE_HERE, __VA_ARGS__)
#define arena_set_flags(...) gpuscope_set_flags(__VA_ARGS__)
#define arena_set_budget(...) gpuscope_set_budget(GPUSCOPE_HERE, __VA_ARGS__)
#define arena_set_pending_limit(...) gpuscope_set_pending_limit(__VA_ARGS__)
#define arena_set_pool_limit(...) gpuscope_set_pool_limit(GPUSCOPE_HERE, __VA_ARGS__)
#define arena_trim(...) gpuscope_trim(GPUSCOPE_HERE, __VA_ARGS__)
#define arena_label(...) gpuscope_label(GPUSCOPE_HERE, __VA_ARGS__)
#define arena_report(...) gpuscope_report(GPUSCOPE_HERE, __VA_ARGS__)
#define arena_counters(...) gpuscope_counters(__VA_ARGS__)
#endif

#endif
