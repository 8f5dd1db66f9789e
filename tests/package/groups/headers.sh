# shellcheck shell=bash disable=SC2154
# The installed headers, under each compiler and standard.

strict=(-Wall -Wextra -Wpedantic -Wconversion -Wshadow -Werror)

# compiles_cleanly COMPILER STANDARD
compiles_cleanly() {
    needs "$1"
    use_installation
    flags_of --cflags gpuscope
    local compile=("$1" -x "${2%%[0-9]*}" -std="$2" -fsyntax-only "${strict[@]}") target
    local vendors_first=(-include CL/opencl.h)
    ! pkg-config --exists gpuscope-hip || vendors_first+=(-include hip/hip_runtime_api.h)

    "${compile[@]}" "${flags[@]}" "$programs"/{short,long}_names.c &
    "${compile[@]}" "${flags[@]}" -DCL_TARGET_OPENCL_VERSION=300 "${vendors_first[@]}" \
        -DHIP_API_PER_THREAD_DEFAULT_STREAM "$programs"/{short,long}_names.c
    wait $!
    flags_of --cflags gpuscope-opencl
    for target in 120 200 210 220; do
        "${compile[@]}" "${flags[@]}" -DCL_TARGET_OPENCL_VERSION=$target "$programs/short_names.c" &
        "${compile[@]}" "${flags[@]}" -DCL_TARGET_OPENCL_VERSION=$target -include CL/cl.h "$programs/short_names.c"
        wait $!
    done
}

a_vendors_header_brings_in_its_back_end() {
    use_installation
    flags_of --cflags gpuscope-core
    has "$(cc -E -dM "${flags[@]}" -include CL/cl.h "$programs/short_names.c")" 'define arena_cl_buffer'
    needs_hip
    flags_of --cflags gpuscope-hip
    has "$(cc -E -dM "${flags[@]}" -UGPUSCOPE_HIP -include hip/hip_runtime_api.h "$programs/short_names.c")" \
        'define arena_hip_malloc'
}

no_short_names_leaves_none() {
    use_installation
    flags_of --cflags gpuscope
    local macros
    macros=$(cc -E -dM "${flags[@]}" "$programs/long_names.c")
    lacks "$macros" '^#define (arena|ARENA)_'
}

# wrong_c_is_refused COMPILER: each statement is an error, and not only a warning. The first is right.
wrong_c_is_refused() {
    needs "$1"
    use_installation
    flags_of --cflags gpuscope-opencl
    local statement output expected=
    for statement in 'int d(const struct h *), e(struct h *, size_t); arena_own(a, h, d); arena_own(a, h, e)' \
        'void d(struct h **); arena_own(a, (void *)h, d)' 'long d(struct h *); arena_own(a, h, d)' \
        'struct big { char c[99]; } d(struct h *); arena_own(a, h, d)' 'void d(double); arena_own(a, 1, d)' \
        'void d(unsigned); arena_own(a, 1ULL, d)' 'void d(struct h *const *); arena_own(a, h, d)' \
        'int d(cl_context, void *); arena_own(a, h, d)' 'cl_mem m; arena_cl_launch(a, 0, 0, arena_cl_1d(1, 0), &m)' \
        'cl_command_queue q; arena_cl_launch(a, 0, 0, arena_cl_1d(1, 0), &q)' \
        'void d(long double); arena_own(a, 1.0L, d)'; do
        printf '%s\n' '#include <gpuscope.h>' "struct h; void f(gpuscope_arena *a, struct h *h) { $statement; }" >wrong.c
        output=$("$1" -fsyntax-only -w "${flags[@]}" wrong.c 2>&1) || [[ $expected ]]
        [[ -z $expected ]] || has "$output" "$expected"
        expected='error: .*(has_no_known_form|not_its_address|wider_than_a_pointer)'
    done
}

# a_jump_past_a_scope_is_refused COMPILER: its block would end an arena that was never begun.
a_jump_past_a_scope_is_refused() {
    needs "$1"
    use_installation
    flags_of --cflags gpuscope-core
    local compile=("$1" -fsyntax-only "${strict[@]}" -Wvla "${flags[@]}" jump.c) body
    for body in 'ARENA_SCOPE(s, 0); if (i) goto out; out:;' 'if (i) goto out; ARENA_SCOPE(s, 0); out:;' \
        'switch (i) { case 0:; ARENA_SCOPE(s, 0); break; case 1:; }'; do
        printf '%s\n' '#include <gpuscope.h>' "void f(int i) { $body }" >jump.c
        if [[ $body == ARENA_SCOPE* ]]; then
            "${compile[@]}"
        else
            has "$("${compile[@]}" -w 2>&1)" 'error: .*jump'
        fi
    done
}

# runs_with COMPILER STANDARD PROGRAM
runs_with() {
    needs "$1"
    use_installation
    flags_of --cflags --libs gpuscope-core
    "$1" -std="$2" "${strict[@]}" "$programs/$3" "${flags[@]}" -o program
    ./program
}

for compiler in gcc clang; do
    for standard in c99 c11 c++11 c++14 c++17 c++20; do
        check "headers_compile_cleanly: $compiler, $standard" compiles_cleanly $compiler $standard
    done
    check "wrong_c_is_refused: $compiler" wrong_c_is_refused $compiler
    check "a_jump_past_a_scope_is_refused: $compiler" a_jump_past_a_scope_is_refused $compiler
    check "begin_and_end_need_no_extension: $compiler" runs_with $compiler c99 no_extension.c
done
for compiler in g++ clang++; do
    check "an_exception_ends_scopes: $compiler" runs_with $compiler c++11 exception.cpp
done
check_each a_vendors_header_brings_in_its_back_end no_short_names_leaves_none
