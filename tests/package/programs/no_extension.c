/* gpuscope's header, as a compiler with no extensions sees it. The system's own headers need theirs. */
#include <limits.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <stdio.h>

// NOLINTBEGIN(bugprone-reserved-identifier)
#undef __GNUC__
#undef __clang__
#define __attribute__ @
#define __extension__ @
#define __typeof__ @
// NOLINTEND(bugprone-reserved-identifier)

#include <gpuscope/core.h>

int main(void)
{
    gpuscope_arena *root = arena_begin(NULL);
    return arena_end(arena_begin(root)) != GPUSCOPE_OK || arena_end(root) != GPUSCOPE_OK;
}
