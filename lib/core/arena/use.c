/* Which queues are an arena's own. */
#include "core.h"

enum {
    QUICK_USES = 8,
    QUICK_ANCESTORS = 4
};

static const gpuscope_kind borrow_kind = {.name = "borrow"};

gpuscope_use *gpuscope_quick_use(gpuscope_arena *arena, gpuscope_queue_key key)
{
    gpuscope_list *at = arena->uses.prev;
    for (int i = 0; i < QUICK_USES && at != &arena->uses; i++, at = at->prev) {
        if (has_key(CONTAINER_OF(at, gpuscope_use, in_arena), key))
            return CONTAINER_OF(at, gpuscope_use, in_arena);
    }
    /* A root's own few queues can be buried under those of its children. */
    at = arena->direct.prev;
    for (int i = 0; i < QUICK_USES && at != &arena->direct; i++, at = at->prev) {
        if (has_key(CONTAINER_OF(at, gpuscope_use, in_direct), key))
            return CONTAINER_OF(at, gpuscope_use, in_direct);
    }
    return NULL;
}

gpuscope_use *gpuscope_find_use(gpuscope_arena *arena, gpuscope_queue *queue)
{
    if (list_empty(&arena->uses))
        return NULL;
    /* Either list can be long, but seldom both, so they are searched in step. */
    gpuscope_use *found = NULL;
    mutex_lock(&queue->lock);
    gpuscope_list *mine = arena->uses.prev, *its = queue->uses.prev;
    for (; !found && mine != &arena->uses && its != &queue->uses; mine = mine->prev, its = its->prev) {
        if (CONTAINER_OF(mine, gpuscope_use, in_arena)->queue == queue)
            found = CONTAINER_OF(mine, gpuscope_use, in_arena);
        else if (CONTAINER_OF(its, gpuscope_use, in_queue)->arena == arena)
            found = CONTAINER_OF(its, gpuscope_use, in_queue);
    }
    mutex_unlock(&queue->lock);
    return found;
}

/* The arena is locked. */
static gpuscope_use *enter_use(gpuscope_arena *arena, gpuscope_queue *queue, gpuscope_arena *spares)
{
    gpuscope_use *use = gpuscope_find_use(arena, queue);
    if (use || !(use = gpuscope_new_cell(spares)))
        return use;
    *use = (gpuscope_use){.cell = use->cell, .arena = arena, .queue = queue};
    list_init(&use->in_direct);
    list_add_newest(&arena->uses, &use->in_arena);
    arena->use_count++;
    mutex_lock(&queue->lock);
    list_add_newest(&queue->uses, &use->in_queue);
    mutex_unlock(&queue->lock);
    return use;
}

static void leave_arena(gpuscope_use *use, gpuscope_arena *spares)
{
    list_remove(&use->in_arena);
    list_remove(&use->in_direct);
    use->arena->use_count--;
    gpuscope_free_cell(spares, use);
}

/* For scratch that is handed out already, so that taking a new block instead is not possible. */
static void order_behind(const gpuscope_call *call, gpuscope_queue *queue, const gpuscope_use *lent)
{
    gpuscope_queue *home = lent->queue;
    const uint64_t time = lent->arena->lent_until;
    if (home == queue || !gpuscope_reaches(queue, home->domain) || is_done(home, time) ||
        gpuscope_is_capturing(call, home))
        return;
    /* A capturing stream cannot wait for an event from outside. */
    if (gpuscope_is_capturing(call, queue))
        gpuscope_wait(call, home, time);
    else
        gpuscope_follow_until(call, queue, home, time);
}

/* A queue that is new to an arena may be used on the scratch that the arena has already. */
static void order_behind_scratch(const gpuscope_call *call, gpuscope_arena *arena, gpuscope_queue *queue)
{
    if (!arena->relies)
        return;
    gpuscope_cursor own = gpuscope_queues_of(arena, QUEUES_OWN);
    while (gpuscope_next_queue(&own)) {
        if (use_at(&own)->lent)
            order_behind(call, queue, use_at(&own));
    }
}

void gpuscope_receive_scratch(const gpuscope_call *call, gpuscope_use *use, uint64_t lent_until)
{
    advance_to(&use->arena->lent_until, lent_until);
    use->arena->relies = use->lent = true;
    gpuscope_cursor own = gpuscope_queues_of(use->arena, QUEUES_OWN);
    for (gpuscope_queue *queue; (queue = gpuscope_next_queue(&own));)
        order_behind(call, queue, use);
}

/* Gives the ancestors the use too. Until that is done, other threads do the same again instead of trusting
 * it. */
static bool spread(const gpuscope_call *call, gpuscope_arena *arena, gpuscope_queue *queue)
{
    gpuscope_arena *top = arena;
    bool covered = false;
    for (; top; top = top->parent) {
        mutex_lock(&top->lock);
        const gpuscope_use *use = enter_use(top, queue, NULL);
        const bool ready = use && use->ready;
        covered = ready && use->covered;
        mutex_unlock(&top->lock);
        if (!use)
            return false;
        if (ready)
            break;
        order_behind_scratch(call, top, queue);
    }
    for (; arena != top; arena = arena->parent) {
        mutex_lock(&arena->lock);
        gpuscope_use *use = gpuscope_find_use(arena, queue);
        use->covered |= covered;
        use->ready = true;
        mutex_unlock(&arena->lock);
    }
    return true;
}

static void cover(gpuscope_use *use)
{
    if (!use->covered)
        list_add_newest(&use->arena->direct, &use->in_direct);
    use->covered = true;
}

static void make_direct(gpuscope_use *use)
{
    gpuscope_arena *arena = use->arena;
    mutex_lock(&arena->lock);
    const bool first = !use->covered && list_empty(&arena->direct) && !list_empty(&arena->children);
    cover(use);
    mutex_unlock(&arena->lock);
    if (first)
        gpuscope_refresh(arena);
}

/* A borrow is the arena's oldest record, so that the queue stays known while all others go. */
static bool record_borrow(gpuscope_use *use)
{
    gpuscope_record *borrow = gpuscope_new_cell(use->arena);
    if (!borrow)
        return false;
    gpuscope_record *queue = hold_again(&use->queue->record);
    *borrow = (gpuscope_record){
        .cell = borrow->cell, .users = 1, .kind = &borrow_kind, .handle = queue->handle, .needs = queue};
    list_add_oldest(&use->arena->records, &borrow->link);
    use->holds++;
    return true;
}

static gpuscope_use *add_use(const gpuscope_call *call, gpuscope_arena *arena, gpuscope_queue *queue,
                             gpuscope_tenure tenure, bool parent_covers)
{
    mutex_lock(&arena->lock);
    gpuscope_use *use = enter_use(arena, queue, arena);
    bool added = use != NULL;
    if (use && tenure == USE_OWNED)
        use->holds++;
    else if (use && tenure == USE_BORROWED && use->holds == 0)
        added = record_borrow(use);
    /* The warm scope: there is nothing to tell the ancestors, and no scratch yet to order. */
    if (added && parent_covers && !arena->relies) {
        use->covered = true;
        atomic_store_explicit(&use->ready, true, memory_order_release);
    }
    const bool covered = added && use->covered;
    mutex_unlock(&arena->lock);

    if (!added || (!use->ready && !spread(call, arena, queue))) {
        gpuscope_out_of_memory(call);
        return NULL;
    }
    if (!covered && tenure != USE_WEAK)
        make_direct(use);
    return use;
}

gpuscope_use *gpuscope_add_use(const gpuscope_call *call, gpuscope_arena *arena, gpuscope_queue *queue,
                               gpuscope_tenure tenure)
{
    return add_use(call, arena, queue, tenure, false);
}

static gpuscope_queue *hold_anywhere(const gpuscope_call *call, const gpuscope_backend *backend,
                                     gpuscope_queue_key key)
{
    gpuscope_record *record = gpuscope_hold(backend, KIND_QUEUE, key.handle, key.tag);
    return record ? (gpuscope_queue *)record : backend->meet_queue(call, key);
}

gpuscope_use *gpuscope_borrow_use(const gpuscope_call *call, gpuscope_arena *arena,
                                  const gpuscope_backend *backend, gpuscope_queue_key key)
{
    gpuscope_queue *queue = NULL;
    bool parent_covers = false;
    gpuscope_arena *at = arena;
    for (int height = 0; at && !queue && height <= QUICK_ANCESTORS; at = at->parent, height++) {
        mutex_lock(&at->lock);
        gpuscope_use *use = quick_use(at, key);
        const bool complete = use && use->ready && use->covered;
        if (complete && height == 0 && use->holds > 0) {
            mutex_unlock(&at->lock);
            return use;
        }
        if (use && gpuscope_try_hold(&use->queue->record)) {
            queue = use->queue;
            parent_covers = complete && height == 1;
        }
        mutex_unlock(&at->lock);
    }
    if (!queue && !(queue = hold_anywhere(call, backend, key)))
        return NULL;
    gpuscope_use *use = add_use(call, arena, queue, USE_BORROWED, parent_covers);
    gpuscope_let_go(call, &queue->record);
    return use;
}

gpuscope_queue *gpuscope_borrow(const gpuscope_call *call, const gpuscope_backend *backend,
                                gpuscope_queue_key key)
{
    const gpuscope_use *use = is_usable(call) ? gpuscope_borrow_use(call, call->arena, backend, key) : NULL;
    return use ? use->queue : NULL;
}

gpuscope_queue *gpuscope_borrow_for_root(const gpuscope_call *call, const gpuscope_backend *backend,
                                         gpuscope_queue_key key)
{
    const gpuscope_use *use = gpuscope_borrow_use(call, call->arena->root, backend, key);
    return use ? use->queue : NULL;
}

void gpuscope_strengthen_use(gpuscope_use *use)
{
    use->holds++;
    cover(use);
}

void gpuscope_weaken_use(gpuscope_arena *arena, gpuscope_record *record)
{
    gpuscope_queue *queue = queue_kept_by(record);
    gpuscope_use *use = queue ? gpuscope_find_use(arena, queue) : NULL;
    if (use && use->holds > 0)
        use->holds--;
}

void gpuscope_drop_uses(gpuscope_arena *arena)
{
    unsigned rounds = 0;
    mutex_lock(&arena->lock);
    while (!list_empty(&arena->uses)) {
        gpuscope_use *use = CONTAINER_OF(arena->uses.prev, gpuscope_use, in_arena);
        gpuscope_queue *queue = use->queue;
        mutex_lock(&queue->lock);
        const bool gone = queue->gone;
        if (!gone)
            list_remove(&use->in_queue);
        mutex_unlock(&queue->lock);
        if (gone) {
            /* The thread that is forgetting the queue removes this use, and needs the arena for that. */
            mutex_unlock(&arena->lock);
            gpuscope_pause(&rounds);
            mutex_lock(&arena->lock);
        } else {
            leave_arena(use, arena);
        }
    }
    mutex_unlock(&arena->lock);
}

void gpuscope_drop_uses_of(gpuscope_queue *queue, bool unsafe)
{
    while (!list_empty(&queue->uses)) {
        gpuscope_use *use = CONTAINER_OF(queue->uses.prev, gpuscope_use, in_queue);
        gpuscope_arena *arena = use->arena;
        mutex_lock(&arena->lock);
        mutex_lock(&queue->lock);
        list_remove(&use->in_queue);
        mutex_unlock(&queue->lock);
        if (unsafe)
            arena->unsafe = true;
        leave_arena(use, NULL);
        mutex_unlock(&arena->lock);
    }
}

bool gpuscope_is_relied_on(gpuscope_queue *queue, const gpuscope_arena *ending)
{
    bool relied_on = !backend_of(queue)->wait_domain && queue->domain->exposed > 0;
    mutex_lock(&queue->lock);
    for (gpuscope_list *at = queue->uses.next; !relied_on && at != &queue->uses; at = at->next) {
        const gpuscope_arena *arena = CONTAINER_OF(at, gpuscope_use, in_queue)->arena;
        relied_on = arena != ending && arena->relies;
    }
    mutex_unlock(&queue->lock);
    return relied_on;
}

bool gpuscope_sync_with(const gpuscope_call *call, gpuscope_use *use)
{
    gpuscope_queue *home = use->queue;
    gpuscope_cursor own = gpuscope_queues_of(use->arena, QUEUES_OWN);
    /* A fence would join the capture, and behind a closed gate it would stall queues that are free to run. */
    if (gpuscope_capture_among(call, own, home->domain) != CAPTURE_NONE || gpuscope_is_gated(home->domain))
        return false;
    const uint64_t time = clock_tick();
    /* A queue that joins later must get as far, since `synced` will vouch for it too. */
    mutex_lock(&use->arena->lock);
    advance_to(&use->arena->lent_until, time - 1);
    mutex_unlock(&use->arena->lock);
    gpuscope_lead lead = {.leader = home};
    bool ordered = true;
    for (gpuscope_queue *queue; (queue = gpuscope_next_queue(&own));) {
        if (queue != home && gpuscope_reaches(queue, home->domain))
            ordered &= gpuscope_follow(call, queue, &lead);
    }
    gpuscope_end_lead(call, &lead);
    mutex_lock(&use->arena->lock);
    if (ordered)
        use->synced = later_of(use->synced, time);
    mutex_unlock(&use->arena->lock);
    return ordered;
}
