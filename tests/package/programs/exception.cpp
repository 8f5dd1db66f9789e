// An exception ends each scope that it leaves, innermost first, and once only.
#include <gpuscope.h>

#include <string>

namespace
{
std::string ended;

void note(void *name)
{
    ended += *static_cast<const char *>(name);
}

void throw_from_scopes(gpuscope_arena *parent)
{
    static std::string names = "abc";
    ARENA_SCOPE(outer, parent);
    arena_defer(outer, note, &names.at(2));
    ARENA_SCOPE(inner, parent);
    arena_defer(inner, note, &names.at(1));
    ARENA_SCOPE(by_hand, parent);
    arena_defer(by_hand, note, &names.at(0));
    arena_end(by_hand);
    throw 1;
}
} // namespace

int main()
{
    ARENA_SCOPE(root, nullptr);
    try {
        throw_from_scopes(root);
    } catch (...) {
        return ended == "abc" ? 0 : 1;
    }
    return 1;
}
