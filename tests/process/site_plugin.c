/* A plugin that leaves things in its host's arena. It uses the host's copy of the library. */
#include <gpuscope/core.h>

void leave_things(gpuscope_arena *arena, void (*clean_up)(void *));

void leave_things(gpuscope_arena *arena, void (*clean_up)(void *))
{
    arena_defer(arena, clean_up, arena);
    arena_defer(arena_begin(arena), clean_up, arena);
    ARENA_SCOPE(named_in_the_plugin, arena);
    arena_defer(named_in_the_plugin, clean_up, arena);
    arena_end_async(named_in_the_plugin);
}
