/* The top of the core. The state that all arenas share comes with the first root and goes with the last. */
#include "arena/acquire.h"
#include "arena/lot.h"
#include "base/observer.h"
#include "base/site.h"
#include "reports/trace.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

/* These two are held across a runtime's loading and the trace's output, so threads take turns and sleep. */
static atomic_bool is_loading, is_opening;
static size_t root_count;
static gpuscope_lock back_ends_lock;
static unsigned fork_count;

static void await_turn(atomic_bool *turn)
{
    ASSERT_UNLOCKED();
    for (unsigned rounds = 0; atomic_exchange(turn, true);)
        gpuscope_pause(&rounds);
}

static void close_shared_state(bool forked)
{
    gpuscope_close_trace(forked);
    gpuscope_the_observer = NULL;
    gpuscope_close_records(forked);
    gpuscope_close_custom_kinds(forked);
    gpuscope_close_cells(forked);
    gpuscope_close_sites(forked);
}

/* Drivers do not survive a fork, so the child disowns all that it inherited, without touching it. */
static void forget_parent_process(void)
{
    fork_count++;
    is_loading = is_opening = false;
    root_count = 0;
    break_lock(&back_ends_lock);
    gpuscope_disown_slots();
    gpuscope_forget_roots();
    gpuscope_forget_pending_scopes();
    close_shared_state(true);
}

/* Bytes, or with K, M, G or T so many times 1024. Leaves `*size` alone for no text, and for one that is no
 * size. */
static bool read_size(const char *text, size_t *size)
{
    static const char units[] = "KMGT";
    if (!text || !*text)
        return true;
    char *end = NULL;
    const unsigned long long number = isdigit((unsigned char)*text) ? strtoull(text, &end, 10) : 0;
    const char *unit = end && *end ? strchr(units, toupper((unsigned char)*end)) : NULL;
    if (!end || (*end && (!unit || (end[1] && strcmp(end + 1, "B") != 0 && strcmp(end + 1, "iB") != 0))))
        return false;
    size_t bytes = number < SIZE_MAX ? (size_t)number : SIZE_MAX;
    for (const char *each = units; unit && each <= unit; each++)
        bytes = saturated_product(bytes, 1024);
    *size = bytes;
    return true;
}

static bool add_root(size_t pool_limit)
{
    /* Before any lock is taken. If two threads both get here, the hook runs twice, which does no harm. */
    static atomic_bool watches_forks;
    if (!watches_forks && !gpuscope_on_fork(forget_parent_process))
        return false;
    watches_forks = true;
    gpuscope_allow_bias();
    await_turn(&is_opening);
    if (root_count++ == 0) {
        const char *no_pool = getenv("GPUSCOPE_NO_POOL");
        gpuscope_is_pooling = !no_pool || !*no_pool || strcmp(no_pool, "0") == 0;
        gpuscope_the_checker = gpuscope_is_pooling ? NULL : gpuscope_find_checker();
        if (gpuscope_constant_sites.size == 0)
            gpuscope_constant_sites = gpuscope_constant_span();
        gpuscope_pool_limit = pool_limit;
        gpuscope_forget_periods();
        gpuscope_the_observer = gpuscope_open_trace();
    }
    is_opening = false;
    return true;
}

static void remove_root(void)
{
    await_turn(&is_opening);
    if (--root_count == 0)
        close_shared_state(false);
    is_opening = false;
}

/* A child of a stale arena is a root too, and has failed. */
static gpuscope_scope *begin_root(const gpuscope_call *call, const char *name)
{
    const char *limit_text = getenv("GPUSCOPE_POOL_LIMIT");
    size_t limit = SIZE_MAX;
    const bool is_size = read_size(limit_text, &limit);
    if (!add_root(limit))
        return NULL;
    gpuscope_scope *root = gpuscope_new_scope(NULL, keep_site(call->site), name);
    if (!root) {
        remove_root();
        return NULL;
    }
    root->settings =
        (gpuscope_settings){.handler = gpuscope_print_failure, .pending_limit = DEFAULT_PENDING_LIMIT};
    root->after_root = remove_root;
    gpuscope_count_root();
    const gpuscope_call own = call_on(call, root);
    if (call->arena)
        gpuscope_raise(&own, GPUSCOPE_INVALID, 0, "the parent has ended");
    else if (!is_size)
        gpuscope_raise(&own, GPUSCOPE_INVALID, 0,
                       "GPUSCOPE_POOL_LIMIT is \"%s\", and not a size such as 512M or 2G", limit_text);
    return root;
}

static gpuscope_arena *begin(const char *site, gpuscope_arena *arena, const char *name)
{
    const gpuscope_call *call = GPUSCOPE_CALL(name ? "ARENA_SCOPE" : "arena_begin");
    gpuscope_scope *parent = find_scope(arena);
    if (!parent && ((uintptr_t)arena == OUT_OF_MEMORY_HANDLE || gpuscope_is_inherited(arena)))
        return arena;
    gpuscope_scope *scope =
        parent ? gpuscope_new_scope(parent, keep_site(site), name) : begin_root(call, name);
    if (!scope) {
        gpuscope_orphan_failure(call, parent);
        return (gpuscope_arena *)OUT_OF_MEMORY_HANDLE; /* NOLINT(performance-no-int-to-ptr) */
    }
    if (gpuscope_the_observer)
        scope->trace = gpuscope_the_observer->scope_begins();
    if (parent && parent->failure.status != GPUSCOPE_OK)
        gpuscope_inherit_failure(scope, parent);
    return handle_in(scope->slot);
}

gpuscope_arena *gpuscope_begin(const char *site, gpuscope_arena *parent)
{
    return begin(site, parent, NULL);
}

gpuscope_arena *gpuscope_scope_begin_(const char *site, gpuscope_arena *parent, const char *name)
{
    return begin(site, parent, name);
}

static const char *load_once(_Atomic bool *loaded, const char *(*load)(void))
{
    if (*loaded)
        return NULL;
    await_turn(&is_loading);
    const char *missing = *loaded ? NULL : load();
    *loaded = !missing;
    is_loading = false;
    return missing;
}

static unsigned lock_back_ends(void)
{
    lock(&back_ends_lock, RANK_LEAF);
    return fork_count;
}

static void unlock_back_ends(void)
{
    unlock(&back_ends_lock);
}

static bool is_live(const gpuscope_arena *arena)
{
    return find_scope(arena) != NULL;
}

static bool has_unset_user_event(gpuscope_record *domain)
{
    return is_gated(domain_of(domain));
}

const gpuscope_core gpuscope_core_ = {
    .usable = gpuscope_usable,
    .ready = gpuscope_ready,
    .is_live = is_live,
    .is_inherited = gpuscope_is_inherited,
    .raise = gpuscope_raise,
    .check = gpuscope_check,
    .tried = gpuscope_tried,
    .end = gpuscope_end_with_code,
    .given = gpuscope_given,
    .calloc = gpuscope_calloc,
    .own = gpuscope_own_resource,
    .own_shared = gpuscope_own_shared,
    .own_custom = gpuscope_own_custom,
    .run_destroy = gpuscope_run_destroy,
    .can_adopt = gpuscope_can_adopt,
    .release_at_once = gpuscope_release_at_once,
    .spare_slot = gpuscope_spare_slot,
    .release = gpuscope_release_match,
    .tie = gpuscope_tie,
    .setting = gpuscope_setting,
    .hold = gpuscope_hold,
    .hold_around = gpuscope_hold_around,
    .hold_again = hold_again,
    .never_reuse = gpuscope_never_reuse,
    .let_go = gpuscope_let_go,
    .describe = gpuscope_describe,
    .open_domain = gpuscope_open_domain,
    .open_queue = gpuscope_open_queue,
    .open_foreign = gpuscope_open_foreign,
    .borrow = gpuscope_borrow,
    .borrow_for_root = gpuscope_borrow_for_root,
    .each_queue = gpuscope_each_queue,
    .has_unset_user_event = has_unset_user_event,
    .prepare_capture = gpuscope_prepare_capture,
    .allocate = gpuscope_allocate,
    .next_block = gpuscope_next_block,
    .next_object = gpuscope_next_object,
    .warm_scratch = gpuscope_warm_scratch,
    .scratch = gpuscope_scratch,
    .lock = lock_back_ends,
    .unlock = unlock_back_ends,
    .load_once = load_once,
    .load_symbol = gpuscope_load_symbol,
    .this_thread = this_thread,
    .nanoseconds = gpuscope_nanoseconds,
    .pause = gpuscope_pause,
    .aligned_alloc = gpuscope_aligned_alloc,
    .aligned_free = gpuscope_aligned_free,
};
