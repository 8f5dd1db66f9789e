# shellcheck shell=bash disable=SC2154
# What `meson install` leaves, and linking to it.

libraries_are_versioned_and_export_only_their_own_names() {
    use_installation
    local name
    for name in core opencl $(! pkg-config --exists gpuscope-hip || echo hip); do
        has "$(dynamic_section "$prefix/lib/libgpuscope-$name.so")" "SONAME.*\[libgpuscope-$name\.so\.0\.[0-9]+\]"
        exports_only_gpuscope_names --dynamic "$prefix/lib/libgpuscope-$name.so"
        exports_only_gpuscope_names "$prefix/lib/libgpuscope-$name.a"
    done
}

shared_libraries_export_the_declared_functions_and_one_table() {
    use_installation
    local declared exported
    declared=$(cat "$prefix"/include/gpuscope/*.h | tr '\n' ' ' | grep -oP 'GPUSCOPE_API_ [\w *]+?\K\bgpuscope_\w+(?=\()')
    exported=$(nm --dynamic --defined-only --format=just-symbols "$prefix"/lib/libgpuscope-*.so | grep '^gpuscope_')
    lacks "$(grep -vxF "$exported" <<<"$declared")" .
    lacks "$(grep -vxF -e "$declared" -e gpuscope_core_ <<<"$exported")" .
}

gpuscope_gives_all_that_was_built() {
    use_installation
    needs_hip
    link_with_pkg_config "$programs/short_names.c" gpuscope
    program_says "opencl: ok" '^hip: '
    rm program
    link_with_cmake "$programs/short_names.c" -DREQUEST= -DLINK=gpuscope
    program_says "opencl: ok" '^hip: '
}

# stands_alone COMPONENT PATTERN: neither its headers nor what it loads match the pattern.
stands_alone() {
    local headers
    flags_of --cflags "gpuscope-$1"
    headers=$(cc -M "${flags[@]}" "$programs/short_names.c")
    lacks "$headers" "$2"
    link_with_pkg_config "$programs/short_names.c" "gpuscope-$1"
    program_says "^$1: "
    lacks "$(ldd program)" "$2"
    rm program
    link_with_cmake "$programs/short_names.c" -DREQUEST="COMPONENTS;$1" -DLINK=gpuscope -DCMAKE_C_FLAGS=-Wl,--no-as-needed
    program_says "^$1: "
    lacks "$(ldd program)" "$2"
}

core_needs_no_runtime() {
    use_installation
    stands_alone core '/CL/|/hip/|libOpenCL|amdhip64'
}

opencl_needs_nothing_of_hip() {
    use_installation
    stands_alone opencl '/hip/|gpuscope-hip|amdhip64'
}

hip_needs_nothing_of_opencl() {
    use_installation
    needs_hip
    stands_alone hip '/CL/|gpuscope-opencl|libOpenCL'
}

# static_flags_of PACKAGE: fills $flags. The runtimes stay shared.
static_flags_of() {
    local i
    flags_of --static --cflags --libs "$1"
    for i in "${!flags[@]}"; do
        [[ ${flags[i]} != -lgpuscope-* ]] || flags[i]=-l:lib${flags[i]#-l}.a
    done
}

# two_plugins_keep_their_static_copies_apart [NAME OPTION...]
two_plugins_keep_their_static_copies_apart() {
    use_installation "$@"
    local name
    # The first takes less from the archives than the second, so names that leak would mix the two copies.
    for name in core opencl; do
        static_flags_of "gpuscope-$name"
        cc -shared -fPIC "-Dmain=${name}_plugin" "$programs/short_names.c" "${flags[@]}" -o "$name.so"
        lacks "$(nm --dynamic "$name.so")" gpuscope_
    done
    cc "$programs/two_plugins.c" ./core.so ./opencl.so -o program
    program_says "core: ok" "opencl: ok"
}

static_libraries_link_with_pkg_config() {
    use_installation
    static_flags_of gpuscope
    cc "$programs/short_names.c" "${flags[@]}" -o program
    lacks "$(dynamic_section program)" libgpuscope
    program_says "opencl: ok"
}

static_libraries_link_with_cmake() {
    use_installation
    link_with_cmake "$programs/short_names.c" -DREQUEST= -DLINK=gpuscope -Dgpuscope_USE_STATIC_LIBS=ON
    lacks "$(dynamic_section program)" libgpuscope
    program_says "opencl: ok"
}

cmake_package_can_be_moved() {
    use_installation
    local original=$prefix
    cp -a "$original" moved
    use_prefix "$PWD/moved"
    link_with_cmake "$programs/short_names.c"
    program_says "opencl: ok"
    lacks "$(cat cmake-build/build.ninja)" "$(basename "$original")"
}

cmake_refuses_what_is_not_there() {
    needs cmake
    use_installation
    new_project "$programs/short_names.c"
    local configure=(cmake -G Ninja -S project -B build)
    has "$("${configure[@]}" -DREQUEST='COMPONENTS;vulkan' 2>&1)" 'without the component vulkan'
    has "$("${configure[@]}" -DREQUEST=99 2>&1)" 'compatible'
    has "$("${configure[@]}" -DREQUEST=0.0.1 2>&1)" 'compatible'
    "${configure[@]}" -DREQUEST='0.0.1...99'
    "${configure[@]}" -DREQUEST='COMPONENTS;opencl;OPTIONAL_COMPONENTS;vulkan'
}

check_each libraries_are_versioned_and_export_only_their_own_names \
    shared_libraries_export_the_declared_functions_and_one_table gpuscope_gives_all_that_was_built \
    core_needs_no_runtime opencl_needs_nothing_of_hip hip_needs_nothing_of_opencl \
    static_libraries_link_with_pkg_config static_libraries_link_with_cmake \
    two_plugins_keep_their_static_copies_apart cmake_package_can_be_moved cmake_refuses_what_is_not_there
check "two_plugins_keep_their_static_copies_apart: only static" \
    two_plugins_keep_their_static_copies_apart static -Ddefault_library=static -Dhip=disabled
