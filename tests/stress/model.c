#include "model.h"

model_state model;

bool is_within(int arena, int top)
{
    while (arena != NONE && arena != top)
        arena = model.arenas[arena].parent;
    return arena == top;
}

bool is_held(int queue, int top)
{
    for (int i = 0; i < ARENAS; i++) {
        if (model.arenas[i].handle && model.arenas[i].holds[queue] && is_within(i, top))
            return true;
    }
    return false;
}

bool subtree_has_failed(int top)
{
    for (int i = 0; i < ARENAS; i++) {
        if (model.arenas[i].handle && model.arenas[i].failed && is_within(i, top))
            return true;
    }
    return false;
}

size_t room_in(int arena)
{
    size_t room = SIZE_MAX;
    for (; arena != NONE; arena = model.arenas[arena].parent) {
        size_t left = model.arenas[arena].budget;
        for (int i = 0; i < THINGS && left < SIZE_MAX; i++) {
            if (model.things[i].handle && is_within(model.things[i].owner, arena))
                left -= model.things[i].size;
        }
        room = left < room ? left : room;
    }
    return room;
}

void forget_thing(model_thing *thing)
{
    if (thing->kind == THING_QUEUE)
        model.arenas[thing->owner].holds[thing->index] = false;
    thing->handle = NULL;
}

void forget_contents(int top, bool prompt)
{
    for (model_thing *thing = model.things; thing < model.things + THINGS; thing++) {
        if (!thing->handle || !is_within(thing->owner, top))
            continue;
        CHECK(!prompt || thing->kind != THING_CLEAN_UP || ((model_clean_up *)thing->handle)->runs == 1);
        forget_thing(thing);
    }
    for (int i = 0; i < ARENAS; i++) {
        if (i != top && model.arenas[i].handle && is_within(i, top))
            model.arenas[i].handle = NULL;
    }
    memset(model.arenas[top].holds, 0, sizeof model.arenas[top].holds);
    model.arenas[top].failed = false;
    model.lives[top] = ++model.counter;
}

void run_clean_up(void *clean_up)
{
    model_clean_up *step = clean_up;
    CHECK_EQUAL(step->runs++, 0);
    CHECK(!sim_in_use(step));
    for (const model_clean_up *other = model.clean_ups; other < model.clean_ups + model.clean_up_count;
         other++)
        CHECK(step->arena == 0 || other->arena != step->arena || other->turn <= step->turn ||
              other->runs == 1);
}
