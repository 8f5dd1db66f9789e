# shellcheck shell=bash disable=SC2154
# The installed gpuscope.hpp, under each compiler, and from CMake's HIP language.

cpp_strict=(-Wall -Wextra -Wpedantic -Wconversion -Wshadow -Werror)

# templates_compile COMPILER PACKAGE FLAG...
templates_compile() {
    needs "$1"
    use_installation
    [[ $2 != gpuscope-hip ]] || needs_hip
    flags_of --cflags "$2"
    "$1" -fsyntax-only "${cpp_strict[@]}" "${flags[@]}" "${@:3}" "$programs/every_template.cpp"
}

# does_not_compile STATEMENT MESSAGE
does_not_compile() {
    needs c++
    use_installation
    flags_of --cflags gpuscope-opencl
    printf '%s\n' '#include <gpuscope.hpp>' 'struct base { ~base(); }; struct derived : base {}; void drop(base *);' \
        "void f(const gpuscope::arena &a, derived *d) { $1; }" >wrong.cpp
    local output
    output=$(LC_ALL=C c++ -fsyntax-only "${flags[@]}" wrong.cpp 2>&1) && return 1
    has "$output" "$2"
}

hipcc_builds_a_program() {
    needs hipcc
    use_installation
    needs_hip
    flags_of --cflags --libs gpuscope-hip
    hipcc --offload-arch=gfx906 "${cpp_strict[@]}" "$programs/kernel.hip" "${flags[@]}" -o program
    program_says '^hip: (ok|no device)$'
}

# Debian 12's CMake finds neither its HIP compiler nor the package hip-lang. Adds what it lacks to $options.
# That package also makes /usr/include a system directory, which breaks the C++ library.
help_cmake_on_debian() {
    local packages command
    packages=/usr/lib/$(cc -print-multiarch)/cmake
    [[ -d $packages/hip-lang ]] || return 0
    mkdir -p rocm/lib/cmake/hip-lang
    printf '%s\n' "list(APPEND CMAKE_PREFIX_PATH $packages)" "include($packages/hip-lang/hip-lang-config.cmake)" \
        'set_property(TARGET hip-lang::device hip-lang::host hip-lang::amdhip64 PROPERTY INTERFACE_INCLUDE_DIRECTORIES)' \
        >rocm/lib/cmake/hip-lang/hip-lang-config.cmake
    command=$(HIPCC_VERBOSE=1 hipcc --offload-arch=gfx906 -fsyntax-only -x hip /dev/null | sed -n 's/^hipcc-cmd: //p')
    options+=(-DCMAKE_HIP_COMPILER="$(dirname "$(realpath "${command%% *}")")/clang++"
        -DCMAKE_HIP_COMPILER_ROCM_ROOT="$PWD/rocm"
        -DCMAKE_HIP_FLAGS="$(grep -oE -- '--(hip-version|rocm-path|hip-device-lib-path)=[^ ]*' <<<"$command" | xargs)")
}

cmake_builds_a_program_in_its_hip_language() {
    needs cmake hipcc
    use_installation
    needs_hip
    local options=(-DCMAKE_HIP_ARCHITECTURES=gfx906 -DCMAKE_RUNTIME_OUTPUT_DIRECTORY="$PWD") static
    help_cmake_on_debian
    for static in OFF ON; do
        cmake -G Ninja -S "$here/hip_consumer" -B cmake-build "${options[@]}" -Dgpuscope_USE_STATIC_LIBS=$static
        cmake --build cmake-build
        program_says '^hip: (ok|no device)$'
    done
    lacks "$(dynamic_section program)" libgpuscope
}

for compiler in g++ clang++; do
    for standard in c++11 c++14 c++17 c++20; do
        check "templates_compile: $compiler, $standard" templates_compile $compiler gpuscope -std=$standard
    done
    check "templates_compile: $compiler, no exceptions" templates_compile $compiler gpuscope -fno-exceptions -fno-rtti
done
for package in core opencl hip; do
    check "templates_compile: only $package" templates_compile c++ gpuscope-$package
done
check "templates_compile: OpenCL 1.2" templates_compile c++ gpuscope-opencl -DCL_TARGET_OPENCL_VERSION=120
check "templates_compile: hipcc" templates_compile hipcc gpuscope-hip --offload-arch=gfx906 \
    -Wno-unused-command-line-argument
check a_copy_of_an_arena_does_not_compile does_not_compile 'gpuscope::arena b = a' deleted
check a_type_with_a_destructor_does_not_compile does_not_compile 'gpuscope::cl_host<base>(a, nullptr, 1)' \
    'runs no constructor'
check a_handle_that_needs_a_conversion_does_not_compile does_not_compile 'arena_own(a, d, drop)' 'convert the handle'
check a_destroy_function_whose_status_would_be_lost_does_not_compile does_not_compile \
    'long close(derived *); arena_own(a, d, close)' 'as large as an int'
for address in 'cl_mem m, *p = &m' 'cl_mem p[2]' 'struct { cl_mem &operator()(); } *p'; do
    check "the_address_of_a_buffer_does_not_compile: $address" does_not_compile \
        "$address; arena_cl_launch(a, nullptr, nullptr, arena_cl_1d(1, 0), p)" 'not its address'
done
check a_lambda_cannot_copy_an_arena does_not_compile 'gpuscope::arena b; [=] { arena_trim(b); }' deleted
check_each hipcc_builds_a_program cmake_builds_a_program_in_its_hip_language
