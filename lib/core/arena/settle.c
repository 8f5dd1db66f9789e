/* The flushes, waits and fences that come before a release: the least that each need takes. */
#include "retire.h"

#include <string.h>

enum {
    MOST_FLUSHED = 16
};

void gpuscope_start_retirement(gpuscope_retirement *retirement, const gpuscope_call *call,
                               gpuscope_scope *scope, gpuscope_patience patience)
{
    memset(retirement, 0, offsetof(gpuscope_retirement, memos));
    retirement->call =
        (gpuscope_call){call->site, call->name, call->arena, call->backend, NULL, &retirement->outcome};
    retirement->patience = patience;
    retirement->readiness = WAIT_BLOCK;
    retirement->root = scope ? scope->tree.root : NULL;
    retirement->limit = !scope                         ? DEFAULT_PENDING_LIMIT
                        : scope->state == SCOPE_ENDING ? scope->settings.pending_limit
                                                       : gpuscope_settings_of(scope).pending_limit;
    retirement->began = clock_now();
    list_init(&retirement->kept);
    list_init(&retirement->streams);
}

static void forget_queues(gpuscope_retirement *retirement)
{
    if (retirement->has_own)
        gpuscope_clear_set(&retirement->own);
    if (retirement->has_around)
        gpuscope_clear_set(&retirement->around);
    retirement->has_own = retirement->has_around = false;
    retirement->flushed_around = NULL;
    retirement->join_mark = 0;
    retirement->is_outside_captures = false;
}

void gpuscope_turn_to(gpuscope_retirement *retirement, gpuscope_list *records, gpuscope_scope *scope,
                      uint64_t since)
{
    forget_queues(retirement);
    retirement->outcome.records = records;
    retirement->scope = scope;
    retirement->since = retirement->first_since = since;
    retirement->joined = 0;
    retirement->remembered = 0;
    retirement->is_whole = retirement->rests = false;
}

void gpuscope_move_since(gpuscope_retirement *retirement, uint64_t since)
{
    forget_queues(retirement);
    retirement->since = since;
    /* The clock may not have moved, so only what clean-ups waited for still holds. */
    retirement->remembered &= NEED_OWN | NEED_AROUND;
}

const gpuscope_queue_set *gpuscope_own_queues(gpuscope_retirement *retirement)
{
    if (!retirement->has_own && retirement->scope)
        gpuscope_gather_own(retirement->scope, 0, &retirement->own);
    retirement->has_own = true;
    return &retirement->own;
}

const gpuscope_queue_set *gpuscope_queues_around(gpuscope_retirement *retirement, gpuscope_around which)
{
    gpuscope_scope *scope = retirement->scope;
    if (scope && is_fenced(scope))
        return &scope->pending.awaited;
    if (scope && (!retirement->has_around || retirement->which_around < which)) {
        gpuscope_clear_set(&retirement->around);
        gpuscope_gather_around(scope, which, &retirement->around);
        /* A kept scope also has those that were around it on the thread that ended it. */
        FOR_EACH_QUEUE (queue, &scope->pending.awaited, NULL)
            gpuscope_add_to_set(&retirement->around, queue);
        retirement->has_around = true;
        retirement->which_around = which;
    }
    return &retirement->around;
}

bool gpuscope_can_pend(gpuscope_record *record)
{
    const unsigned unfit = KIND_CLEAN_UP | KIND_ON_QUEUE | KIND_USER_EVENT | KIND_SETTING | KIND_SLOT;
    return !(record->kind->traits & unfit) && !(record->flags & RECORD_PROXY) && record->place != ON_STACK &&
           record->kind->backend && !first_with(record, KIND_IN_PROGRAM) && known_domain_of(record) &&
           !(extras_of(record) && record->extras->state);
}

/* A graph can be launched on any stream. */
static unsigned needs_after_graph(gpuscope_record *record)
{
    const gpuscope_domain *domain = domain_of(record);
    if (domain)
        return domain->backend->capture_of ? NEED_DEVICE | NEED_IDLE : 0;
    return record->kind->traits & KIND_CUSTOM ? NEED_EVERY : 0;
}

unsigned gpuscope_needs(const gpuscope_retirement *retirement, gpuscope_record *record)
{
    const unsigned flags = record->flags;
    unsigned needs = record->kind->needs;
    if (flags & RECORD_POOLED)
        needs = flags & RECORD_CONFINED ? NEED_JOIN : NEED_JOIN | NEED_REST;
    else if (flags & RECORD_FOREIGN)
        needs = flags & RECORD_NOT_OURS ? 0 : needs & NEED_QUIET;
    else if (flags & RECORD_WAITS)
        needs |= NEED_OWN | NEED_AROUND | (needs & NEED_FLUSH ? NEED_IDLE : 0);
    if ((flags & (RECORD_POOLED | RECORD_CONFINED)) == RECORD_CONFINED)
        needs = (needs & ~(unsigned)(NEED_IDLE | NEED_EVERY)) | NEED_OWN;
    if (flags & RECORD_PREPARED && !record->kind->prepare)
        needs &= NEED_DEVICE | NEED_IDLE | NEED_QUIET;
    if (flags & RECORD_PROXY)
        needs &= ~(unsigned)NEED_QUIET;
    /* It has no scope to say which queues count. */
    if (record->place == ON_STACK && needs & (NEED_WAITS | NEED_JOIN | NEED_FLUSH))
        needs = (needs & (NEED_DEVICE | NEED_QUIET)) |
                (needs & ~(unsigned)(NEED_FLUSH | NEED_QUIET) ? NEED_EVERY : NEED_FLUSH);
    if (flags & RECORD_KEPT && needs != 0 && record->users == 1)
        needs |= needs_after_graph(record);
    if (needs & (NEED_IDLE | NEED_QUIET) && (retirement->is_final || !gpuscope_can_pend(record))) {
        const bool waits = needs & NEED_IDLE || first_with(record, KIND_IN_PROGRAM);
        needs = (needs & ~(unsigned)(NEED_IDLE | NEED_QUIET)) | (waits ? NEED_EVERY : 0);
    }
    return needs;
}

/* Such a record needs just what the other does. */
static bool is_like(const gpuscope_record *record, const gpuscope_record *other)
{
    return other && record->kind == other->kind && record->flags == other->flags && !record->kind->prepare &&
           (record->needs == other->needs || under(record) == under(other));
}

gpuscope_contents gpuscope_prepare_all(gpuscope_retirement *retirement)
{
    gpuscope_contents found = {0};
    const gpuscope_record *newer = NULL;
    unsigned needs = 0;
    LIST_FOR_EACH_NEWEST (at, retirement->outcome.records) {
        gpuscope_record *record = RECORD_AT(at);
        const gpuscope_kind *kind = record->kind;
        if (is_unprepared(record)) {
            gpuscope_prepare(&retirement->call, record);
            retirement->floor = retirement->since = retirement->first_since = clock_now();
        }
        if (!is_like(record, newer)) {
            needs = gpuscope_needs(retirement, record);
            found.needs |= needs;
            found.traits |= record->flags & (RECORD_POOLED | RECORD_NOT_OURS) ? 0 : kind->traits;
            /* Both run the program's code, since what is tied to a graph may be anything. */
            if (kind->traits & KIND_CUSTOM || (kind->traits & KIND_GRAPH && extras_of(record)))
                found.traits |= KIND_CLEAN_UP;
            found.last_unlike = needs ? at : found.last_unlike;
        }
        found.bytes += bytes_of(record);
        found.flushed_bytes += needs & NEED_FLUSH ? bytes_of(record) : 0;
        newer = record;
    }
    /* The call that was missed may have been the wait. */
    if (retirement->is_whole && retirement->scope->failure.missed_a_try)
        found.needs |= NEED_OWN | NEED_AROUND;
    return found;
}

gpuscope_capture gpuscope_capture_anywhere(gpuscope_retirement *retirement)
{
    if (!retirement->knows_capture)
        retirement->capture = gpuscope_capture_in(&retirement->call, NULL);
    retirement->knows_capture = true;
    return retirement->capture;
}

/* A scope that has ended no longer belongs to its thread, which may have gone on to capture. */
static bool could_be_captured(const gpuscope_retirement *retirement, const gpuscope_scope *scope,
                              const gpuscope_queue *queue)
{
    const bool has_ended = scope->pending.since != 0 && !retirement->is_in_capture;
    return has_ended ? is_this_threads(queue) : is_within_reach(scope, queue);
}

bool gpuscope_is_neighbours_capture(gpuscope_retirement *retirement, const gpuscope_scope *scope,
                                    gpuscope_queue *queue)
{
    return !could_be_captured(retirement, scope, queue) &&
           gpuscope_capture_of(&retirement->call, queue) >= CAPTURE_INVALIDATED;
}

/* If so, the parent will ask the queue again, though it may end on a thread that never passed it. */
static bool captures(gpuscope_retirement *retirement, gpuscope_queue *queue)
{
    const gpuscope_capture capture = gpuscope_capture_of(&retirement->call, queue);
    if (capture != CAPTURE_ACTIVE &&
        (capture != CAPTURE_INVALIDATED || retirement->patience == WAIT_POLL ||
         gpuscope_wait(&retirement->call, queue, retirement->since, WAIT_BLOCK) != FENCE_AHEAD))
        return false;
    gpuscope_scope *parent = retirement->scope->tree.parent;
    if (parent && retirement->outcome.records == &retirement->scope->records) {
        lock_scope(parent);
        gpuscope_queue *before = parent->pending.capturer;
        parent->pending.capturer = refer_to(queue);
        parent->pending.capture = queue->captures;
        unlock_scope(parent);
        if (before)
            gpuscope_drop_queue(before);
    }
    return true;
}

static bool keeps_a_child(gpuscope_retirement *retirement)
{
    gpuscope_scope *scope = retirement->scope;
    lock_scope(scope);
    gpuscope_queue *capturer = scope->pending.capturer;
    /* A later capture on the same queue may be a neighbour's. */
    capturer = capturer && capturer->captures == scope->pending.capture ? refer_to(capturer) : NULL;
    unlock_scope(scope);
    const bool keeps = capturer && captures(retirement, capturer);
    if (capturer)
        gpuscope_drop_queue(capturer);
    return keeps;
}

bool gpuscope_is_inside_capture(gpuscope_retirement *retirement, unsigned needs)
{
    retirement->is_outside_captures = true;
    /* Scratch can be captured only where it can be used, and a queue only by itself. */
    const bool is_local = !(needs & NEED_WAITS & ~(unsigned)NEED_HOME);
    if (!(needs & (NEED_WAITS | NEED_JOIN)) || !gpuscope_has_capturable_queue() ||
        (!is_local && gpuscope_capture_anywhere(retirement) == CAPTURE_NONE))
        return false;
    bool is_inside = needs & NEED_CHILDREN && keeps_a_child(retirement);
    FOR_EACH_QUEUE (queue, gpuscope_own_queues(retirement), NULL)
        is_inside = is_inside || captures(retirement, queue);
    if (is_local && !(needs & NEED_REST))
        return is_inside;
    FOR_EACH_QUEUE (
        queue, is_local ? gpuscope_queues_around(retirement, AROUND_SCRATCH) : &gpuscope_every_queue, NULL)
        is_inside = is_inside ||
                    (could_be_captured(retirement, retirement->scope, queue) && captures(retirement, queue));
    return is_inside;
}

/* A wait never returns if its queue waits for an event that another queue has not flushed, and an early
 * return is just where that flush is missed. */
static void flush_around(gpuscope_retirement *retirement, const gpuscope_queue *waited)
{
    gpuscope_domain *domain = waited->domain;
    if (!domain->backend->flush || retirement->flushed_around == domain || !retirement->scope)
        return;
    retirement->flushed_around = domain;
    gpuscope_queue_set nearby = {0};
    gpuscope_gather_own(retirement->scope, 0, &nearby);
    gpuscope_gather_around(retirement->scope, AROUND_NEARBY, &nearby);
    FOR_EACH_QUEUE (queue, &nearby, domain) {
        if (queue != waited)
            gpuscope_flush(&retirement->call, queue, retirement->since);
    }
    gpuscope_clear_set(&nearby);
}

static gpuscope_verdict verdict_of(gpuscope_progress progress)
{
    return progress == FENCE_PASSED ? SETTLED : progress == FENCE_AHEAD ? PENDS : FAILED;
}

gpuscope_verdict gpuscope_await(gpuscope_retirement *retirement, gpuscope_queue *queue, uint64_t time,
                                gpuscope_patience patience)
{
    if (is_done(queue, time))
        return SETTLED;
    if (queue->failed > retirement->began)
        return FAILED;
    flush_around(retirement, queue);
    const gpuscope_progress progress = gpuscope_wait(&retirement->call, queue, time, patience);
    retirement->is_suspect |= queue->broken > time;
    return verdict_of(progress);
}

/* One need of one record. */
typedef struct {
    gpuscope_retirement *retirement;
    gpuscope_domain *domain;
    gpuscope_known_queue *home;
    uint64_t time;
    gpuscope_patience patience;
    bool is_shared, is_scratch;
} task;

/* A queue that is not the scope's own is never waited for beyond the work that it has. */
static gpuscope_patience patience_with_others(const task *need)
{
    return need->patience == WAIT_FINISH ? WAIT_BLOCK : need->patience;
}

/* Whether a queue that could not be waited for has no work that the scope must see done. */
static bool is_excused(gpuscope_retirement *retirement, gpuscope_queue *queue, bool is_own)
{
    /* Only a clean-up can have given it more, and that has been captured. */
    if (is_done(queue, retirement->first_since))
        return gpuscope_capture_of(&retirement->call, queue) >= CAPTURE_INVALIDATED;
    /* Another thread may have taken it since an async end, to capture on it. */
    return !is_own && gpuscope_is_neighbours_capture(retirement, retirement->scope, queue);
}

static gpuscope_verdict await_all(const task *need, const gpuscope_queue_set *queues, bool are_own)
{
    const gpuscope_patience patience = are_own ? need->patience : patience_with_others(need);
    gpuscope_verdict verdict = SETTLED;
    FOR_EACH_QUEUE (queue, queues, need->domain) {
        gpuscope_retirement *retirement = need->retirement;
        const gpuscope_verdict own = gpuscope_await(retirement, queue, need->time, patience);
        if (own != PENDS || !is_excused(retirement, queue, are_own))
            verdict = worse(verdict, own);
    }
    return verdict;
}

/* Memory that any queue may use is a sign that queues wait for each other, so a few more are flushed. Not
 * another thread's, which are not around the scope. */
static void flush_known(const task *need, const gpuscope_queue *waited)
{
    gpuscope_cursor known = gpuscope_known_queues(need->domain);
    for (int i = 0; i < MOST_FLUSHED && gpuscope_next_queue(&known); i++) {
        if (known.queue != waited && is_within_reach(need->retirement->scope, known.queue))
            gpuscope_flush(&need->retirement->call, known.queue, need->time);
    }
    if (known.queue)
        leave(known.queue);
}

static gpuscope_verdict settle_own(const task *need)
{
    const gpuscope_queue_set *own = gpuscope_own_queues(need->retirement);
    if (need->is_shared && own->count > 0)
        flush_known(need, member_of(own, 0));
    return await_all(need, own, true);
}

/* So that none of them is waited for longer than it takes to do what it has now. */
static void fence_others(gpuscope_retirement *retirement, const gpuscope_queue_set *queues,
                         gpuscope_domain *domain, uint64_t time)
{
    FOR_EACH_QUEUE (queue, queues, domain) {
        if (!retirement->scope || !gpuscope_flags_in(retirement->scope, known_of(queue)))
            gpuscope_wait(&retirement->call, queue, time, WAIT_FENCE);
    }
}

static bool has_waited_around(const gpuscope_retirement *retirement, uint64_t time)
{
    const gpuscope_scope *scope = retirement->scope;
    return !scope || (scope->pending.since == 0 && retirement->waited_around.namer == scope->tree.namer &&
                      retirement->waited_around.thread == scope->uses.thread &&
                      retirement->waited_around.time >= time &&
                      retirement->waited_around.version == gpuscope_naming_version.time);
}

static gpuscope_verdict settle_around(const task *need)
{
    gpuscope_retirement *retirement = need->retirement;
    const uint64_t version = gpuscope_naming_version.time;
    if (has_waited_around(retirement, need->time))
        return SETTLED;
    const gpuscope_verdict verdict = await_all(need, gpuscope_queues_around(retirement, AROUND_ALL), false);
    const gpuscope_scope *scope = retirement->scope;
    if (verdict == SETTLED && !need->domain && scope->pending.since == 0 && settle_own(need) == SETTLED) {
        retirement->waited_around.namer = scope->tree.namer;
        retirement->waited_around.thread = scope->uses.thread;
        retirement->waited_around.version = version;
        retirement->waited_around.time = need->time;
    }
    return verdict;
}

static gpuscope_verdict settle_every(const task *need)
{
    gpuscope_retirement *retirement = need->retirement;
    gpuscope_verdict verdict = need->domain && need->domain->is_lost ? FAILED : SETTLED;
    fence_others(retirement, &gpuscope_every_queue, need->domain, need->time);
    FOR_EACH_QUEUE (queue, &gpuscope_every_queue, need->domain) {
        const gpuscope_verdict own =
            gpuscope_await(retirement, queue, need->time, patience_with_others(need));
        if (own != PENDS || retirement->is_final ||
            gpuscope_capture_of(&retirement->call, queue) < CAPTURE_INVALIDATED)
            verdict = worse(verdict, own);
    }
    return verdict;
}

static gpuscope_verdict settle_device(const task *need)
{
    gpuscope_retirement *retirement = need->retirement;
    gpuscope_domain *domain = need->domain;
    if (!domain || !domain->backend->finish_domain)
        return settle_every(need);
    if (need->patience == WAIT_POLL)
        return PENDS;
    gpuscope_verdict verdict = PENDS;
    retirement->knows_capture &= !retirement->may_have_new_capture;
    retirement->may_have_new_capture = false;
    if (gpuscope_capture_anywhere(retirement) != CAPTURE_ACTIVE)
        verdict = domain->failed > retirement->began && domain->done <= need->time
                      ? FAILED
                      : verdict_of(gpuscope_wait_for_device(&retirement->call, domain, need->time));

    return verdict == PENDS ? worse(PENDS, worse(settle_own(need), settle_around(need))) : verdict;
}

static gpuscope_verdict settle_home(const task *need)
{
    return need->home ? gpuscope_await(need->retirement, &need->home->sync, need->time, need->patience)
                      : SETTLED;
}

static gpuscope_verdict settle_idle(const task *need)
{
    return need->domain->is_lost ? FAILED : gpuscope_is_idle(need->domain, need->time) ? SETTLED : PENDS;
}

static gpuscope_verdict settle_quiet(const task *need)
{
    return is_gated(need->domain) && !gpuscope_is_idle(need->domain, need->time) ? PENDS : SETTLED;
}

static bool has_own_to_flush(gpuscope_retirement *retirement, gpuscope_domain *domain)
{
    bool has = false;
    FOR_EACH_QUEUE (queue, gpuscope_own_queues(retirement), domain)
        has |= queue->domain->backend->flush != NULL;
    return has;
}

/* The scope's own queues in the domain, or if it has none those around it. */
static const gpuscope_queue_set *users_of_buffers(gpuscope_retirement *retirement, gpuscope_domain *domain)
{
    if (!retirement->scope && retirement->must_not_hang)
        return &gpuscope_every_queue;
    return has_own_to_flush(retirement, domain) ? gpuscope_own_queues(retirement)
                                                : gpuscope_queues_around(retirement, AROUND_ALL);
}

static gpuscope_verdict settle_flush(const task *need)
{
    FOR_EACH_QUEUE (queue, users_of_buffers(need->retirement, need->domain), need->domain)
        gpuscope_flush(&need->retirement->call, queue, need->time);
    return SETTLED;
}

static gpuscope_verdict watch(const task *need, gpuscope_queue *queue)
{
    need->retirement->rests = true;
    return gpuscope_watch_queue(&need->home->pool, &known_of(queue)->pool, need->time) ? SETTLED : FAILED;
}

static gpuscope_verdict join(const task *need, gpuscope_queue *leader)
{
    gpuscope_retirement *retirement = need->retirement;
    if (is_done(leader, need->time))
        return SETTLED;
    if (leader->failed > retirement->began || leader->is_gone)
        return is_done(leader, need->time) ? SETTLED : FAILED;
    /* An order would put the home behind a user event too, and after one has failed it would take a wait. */
    if (is_gated(leader->domain) ||
        (leader->domain->backend->is_set && is_broken(leader) && is_done(leader, leader->failed)))
        return watch(need, leader);
    const gpuscope_capture capture =
        leader == &need->home->sync ? CAPTURE_NONE : gpuscope_capture_of(&retirement->call, leader);
    if (capture != CAPTURE_NONE)
        return gpuscope_await(retirement, leader, need->time, WAIT_BLOCK);
    const bool is_ordered = gpuscope_follow(&retirement->call, &need->home->sync, leader, need->time);
    /* From now on, only a newer wait for the home proves its blocks idle. */
    retirement->joined = clock_now();
    return is_ordered ? SETTLED : FAILED;
}

/* Afterwards all that may touch the scope's blocks on its own queues comes before anything else on their
 * home. That is what lets a pool hand a block out again with no driver call. */
static gpuscope_verdict settle_join(const task *need)
{
    if (!need->home)
        return settle_every(need);
    gpuscope_retirement *retirement = need->retirement;
    gpuscope_queue *home = &need->home->sync;
    if (retirement->join_mark && need->home->join_mark == retirement->join_mark)
        return SETTLED;
    /* Its capture began after the scope had ended. */
    if (!retirement->is_outside_captures &&
        gpuscope_capture_of(&retirement->call, home) >= CAPTURE_INVALIDATED)
        return PENDS;
    const gpuscope_queue_set *own = gpuscope_own_queues(retirement);
    gpuscope_verdict verdict = home->failed > retirement->began ? FAILED
                               : home->out_of_order             ? join(need, home)
                                                                : SETTLED;
    const bool spares_one = need->is_scratch && retirement->scope && !retirement->scope->tree.parent;
    FOR_EACH_QUEUE (queue, own, home->domain) {
        if (queue != home &&
            !(spares_one && gpuscope_flags_in(retirement->scope, known_of(queue)) & USE_UNPASSED))
            verdict = worse(verdict, join(need, queue));
    }
    if (own->count > 1 && verdict == SETTLED && !spares_one)
        need->home->join_mark =
            retirement->join_mark ? retirement->join_mark : (retirement->join_mark = clock_tick());
    return verdict;
}

static gpuscope_verdict settle_rest(const task *need)
{
    gpuscope_verdict verdict = SETTLED;
    FOR_EACH_QUEUE (queue, gpuscope_queues_around(need->retirement, AROUND_SCRATCH), need->domain)
        verdict = is_done(queue, need->time) || queue == &need->home->sync
                      ? verdict
                      : worse(verdict, watch(need, queue));
    return verdict;
}

/* `since` also moves for what other owners left behind. That must not make a wait block, and need not: a view
 * of the program's memory was waited for by its own end. */
static uint64_t since_of(const gpuscope_retirement *retirement, gpuscope_record *record)
{
    const uint64_t own = later_of(retirement->first_since, retirement->floor);
    if (retirement->since <= own || record->flags & RECORD_PARKED)
        return retirement->since;
    const bool blocks = record->kind->needs & NEED_HOME ||
                        (retirement->scope && (record->flags & RECORD_PROXY ||
                                               record->kind->traits & (KIND_ON_QUEUE | KIND_USER_EVENT) ||
                                               first_with(record, KIND_IN_PROGRAM)));
    return blocks ? own : retirement->since;
}

gpuscope_verdict gpuscope_settle(gpuscope_retirement *retirement, gpuscope_record *record, unsigned needs)
{
    static gpuscope_verdict (*const settlers[NEED_COUNT])(const task *) = {
        settle_flush, settle_device, settle_own,  settle_around, settle_every,
        settle_home,  settle_join,   settle_idle, settle_quiet,  settle_rest};
    if (!needs)
        return SETTLED;
    const bool is_clean_up = !record || record->kind->traits & KIND_CLEAN_UP;
    const bool blocks = retirement->patience != WAIT_FINISH && !retirement->must_not_hang &&
                        (!record || !gpuscope_can_pend(record));
    const task need = {retirement,
                       domain_of(record),
                       record ? home_of(record) : NULL,
                       is_clean_up ? retirement->first_since : since_of(retirement, record),
                       blocks ? WAIT_FINISH : retirement->patience,
                       record && record->kind->backend && record->kind->backend->flush &&
                           record->kind->needs & NEED_IDLE && !(record->flags & RECORD_CONFINED),
                       record && record->flags & RECORD_POOLED};
    /* It cannot be left pending beside a capture, so the markers on the other queues must do. */
    const unsigned optional =
        record && record->flags & RECORD_KEPT && record->kind->traits & KIND_IN_PROGRAM ? NEED_DEVICE : 0;
    gpuscope_verdict verdict = SETTLED;
    for (; needs; needs &= needs - 1) {
        const unsigned index = (unsigned)__builtin_ctz(needs), bit = 1U << index;
        const void *target = !(bit & (NEED_HOME | NEED_JOIN | NEED_REST)) ? (void *)need.domain
                             : need.is_scratch                            ? (void *)&need.home->pool
                                                                          : (void *)need.home;
        gpuscope_memo *memo = &retirement->memos[index];
        if (!(retirement->remembered & bit) || memo->target != target || memo->time != need.time ||
            memo->patience != need.patience) {
            *memo =
                (gpuscope_memo){target, need.time, (uint8_t)need.patience, (uint8_t)settlers[index](&need)};
            retirement->remembered |= bit;
        }
        verdict = bit & optional && memo->verdict == PENDS ? verdict : worse(verdict, memo->verdict);
    }
    return verdict;
}

/* Adds the known queues that reach a record with one of the needs, and are not capturing. */
static void gather_every(gpuscope_retirement *retirement, unsigned needs, gpuscope_queue_set *set)
{
    const gpuscope_list *const head = retirement->outcome.records;
    const gpuscope_domain *last = NULL;
    for (gpuscope_list *at = head->next; needs && at != head; at = at->next) {
        gpuscope_domain *domain = domain_of(RECORD_AT(at));
        if (domain == last || !(gpuscope_needs(retirement, RECORD_AT(at)) & needs))
            continue;
        last = domain;
        FOR_EACH_QUEUE (queue, &gpuscope_every_queue, domain) {
            if (gpuscope_capture_of(&retirement->call, queue) != CAPTURE_ACTIVE)
                gpuscope_add_to_set(set, queue);
        }
    }
}

void gpuscope_choose_awaited(gpuscope_retirement *retirement, unsigned needs)
{
    gpuscope_scope *scope = retirement->scope;
    if (needs & (NEED_AROUND | NEED_DEVICE) || (needs & NEED_FLUSH && !has_own_to_flush(retirement, NULL)))
        gpuscope_gather_around(scope, AROUND_ALL, &scope->pending.awaited);
    else if (needs & NEED_REST)
        gpuscope_gather_around(scope, AROUND_SCRATCH, &scope->pending.awaited);
    gather_every(retirement, needs & (NEED_EVERY | NEED_DEVICE), &scope->pending.awaited);
}

static void fence_before_waits(gpuscope_retirement *retirement, unsigned needs)
{
    if (needs & NEED_AROUND && !has_waited_around(retirement, retirement->first_since))
        fence_others(retirement, gpuscope_queues_around(retirement, AROUND_ALL), NULL,
                     retirement->first_since);
    if (!(needs & NEED_EVERY))
        return;
    gpuscope_queue_set every = {0};
    gather_every(retirement, NEED_EVERY, &every);
    fence_others(retirement, &every, NULL, retirement->since);
    gpuscope_clear_set(&every);
}

/* Each step covers as much as it can of the later ones. */
void gpuscope_settle_all(gpuscope_retirement *retirement, gpuscope_contents contents)
{
    static const unsigned steps[] = {NEED_FLUSH, NEED_DEVICE, NEED_OWN | NEED_HOME, NEED_AROUND | NEED_EVERY,
                                     NEED_JOIN};
    if (!(contents.needs & NEED_DEVICE))
        fence_before_waits(retirement, contents.needs);
    for (size_t step = 0; step < sizeof steps / sizeof *steps; step++) {
        const gpuscope_list *const head = retirement->outcome.records;
        for (gpuscope_list *at = head->prev; contents.needs & steps[step] && at != head; at = at->prev) {
            gpuscope_settle(retirement, RECORD_AT(at),
                            gpuscope_needs(retirement, RECORD_AT(at)) & steps[step]);
            if (at == contents.last_unlike)
                break;
        }
    }
    if (retirement->is_whole && retirement->scope->failure.missed_a_try)
        gpuscope_settle(retirement, NULL, NEED_OWN | NEED_AROUND);
    if (contents.flushed_bytes == 0)
        return;
    /* These buffers are about to go with no wait. */
    FOR_EACH_QUEUE (queue, users_of_buffers(retirement, NULL), NULL) {
        if (queue->flushed > retirement->since && !is_done(queue, retirement->since) &&
            !is_gated(queue->domain))
            gpuscope_throttle(&retirement->call, queue, contents.flushed_bytes, retirement->limit);
    }
}
