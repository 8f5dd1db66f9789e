#include "scratch.h"

#include "../grow.h"

object *scratch_find(const void *block)
{
    static const object_kind kinds[] = {KIND_MEM, KIND_SVM, KIND_DEVICE_BLOCK, KIND_PINNED_BLOCK};
    object *item = NULL;
    for (size_t i = 0; !item && i < sizeof kinds / sizeof *kinds; i++)
        item = object_find_alive(kinds[i], block);
    return item;
}

object *scratch_mark(const gpuscope_scratch_facts *facts)
{
    object *block = scratch_find(facts->block);
    if (block) {
        block->scratch = must_have(realloc(block->scratch, sizeof *block->scratch));
        *block->scratch = (scratch_state){.facts = *facts};
    }
    return block;
}

void scratch_unmark(object *block)
{
    free(block->scratch);
    block->scratch = NULL;
}

void scratch_end(object *block, site_id site)
{
    block->scratch->is_released = true;
    block->scratch->released = site;
}

void scratch_check(visit *current, void *queue, queue_relation *are_ordered)
{
    for (size_t i = 0; i < current->reached.count; i++) {
        const object *block = current->reached.items[i];
        const scratch_state *state = block->scratch;
        if (!state)
            continue;
        const gpuscope_standing standing =
            state->is_released
                ? SCRATCH_RETURNED
                : state->facts.standing_on(&state->facts, are_ordered ? queue : state->facts.home);
        if (standing == SCRATCH_RETURNED)
            visit_report(current, block, PROBLEM_SCRATCH_AFTER_SCOPE, state->released);
        else if (standing == SCRATCH_UNCOVERED && are_ordered && !are_ordered(queue, state->facts.home))
            visit_report(current, block, PROBLEM_UNCOVERED_SCRATCH, 0);
    }
}
