# shellcheck shell=bash disable=SC2154
# The manual's code, and the generator of its reference.

# has_what_it_needs BLOCK COMPILER FLAG...: only these libraries may be missing.
has_what_it_needs() {
    [[ $2 != hipcc ]] || command -v hipcc >/dev/null || return
    grep -E '^#include <(rocprim/|thrust/|CL/opencl.hpp)' "$1" >libraries.cpp || return 0
    "${@:2}" -E libraries.cpp &>/dev/null
}

# Each block is a set of complete definitions. One with a `main` must also run.
blocks_compile() {
    use_installation
    split_blocks "$root/$1"
    flags_of --cflags --libs gpuscope
    local block compile
    for block in block-*; do
        if grep -qE '\b(arena_hip_|hip[A-Z])' "$block" && ! pkg-config --exists gpuscope-hip; then
            continue
        fi
        compile=(cc -std=c11)
        [[ $block == *.c ]] || compile=(c++ -std=c++17)
        if grep -qE '<<<|#include <(rocprim|thrust)/' "$block"; then
            compile=(hipcc -std=c++17 --offload-arch=gfx906 -x hip -Wno-unused-command-line-argument)
        fi
        if ! has_what_it_needs "$block" "${compile[@]}"; then
            echo "# not compiled, for lack of hipcc or a library: the block at $(grep -m 1 '^#line' "$block")"
            continue
        fi
        compile+=(-Wall -Wextra -Werror -Wno-unused "$block" "${flags[@]}")
        if grep -q 'int main' "$block"; then
            "${compile[@]}" -lm -o program
            ./program
        else
            "${compile[@]}" -fsyntax-only
        fi
    done
}

# reference_refuses SED_SCRIPT MESSAGE: the script spoils a copy of core.h.
reference_refuses() {
    in_new_directory
    cp -r "$root"/{docs,include} .
    docs/generate_api.py
    sed -i "$1" include/gpuscope/core.h
    local output status=0
    output=$(docs/generate_api.py --check 2>&1) || status=$?
    has "$status $output" "^1 .*$2"
}

for page in README.md "$root"/docs/*.md; do
    page=${page#"$root/"}
    if [[ $page == README.md ]] || { [[ $page != docs/api.md ]] && grep -qE '^ *```(c|cpp)$' "$root/$page"; }; then
        check "code_compiles: $page" blocks_compile "$page"
    fi
done

section='s|^/\* # Errors \*/|'
for declaration in 'GPUSCOPE_API_ int gpuscope_new(void);' '#define GPUSCOPE_NEW 1' 'typedef int gpuscope_new;' \
    'enum gpuscope_new { GPUSCOPE_ONE };'; do
    check "reference_refuses_an_undocumented_name: ${declaration#\#}" \
        reference_refuses "$section$declaration|" '_(new|NEW) is not documented'
done
check reference_refuses_a_stray_short_name \
    reference_refuses '/^#define arena_trim/a #define arena_new(a) a' 'arena_new is not documented'
check reference_refuses_a_function_without_its_macro reference_refuses '/^#define arena_trim/d' 'trim has no arena_'
check reference_refuses_a_macro_without_its_site \
    reference_refuses '/^#define arena_trim/s/GPUSCOPE_HERE, //' 'arena_trim and its site'
check reference_refuses_a_stale_page reference_refuses 's/^\/\*\* /&New. /' 'api.md is stale'
