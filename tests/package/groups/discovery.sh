# shellcheck shell=bash disable=SC2154
# How the build finds the runtimes.

# Prints the commands of a build of the working tree, without running them.
commands_for() {
    meson setup build "$root" "${library_only[@]}" "$@" >&2
    ninja -C build -t commands
    rm -rf build
}

# The system's copy of a library.
library_path() {
    local path
    path=$(cc -print-file-name="$1")
    [[ $path == /* ]] || skip "no $1"
    echo "$path"
}

takes_the_wrap_and_a_loader_without_a_pc_file() {
    in_new_directory
    copy_working_tree_with_wrap source
    PKG_CONFIG_PATH='' PKG_CONFIG_LIBDIR=$PWD install_from source "$PWD/prefix" -Dopencl=enabled -Dhip=disabled \
        --force-fallback-for=OpenCL-Headers
    rm -rf source
    use_prefix "$PWD/prefix"
    link_with_pkg_config "$programs/short_names.c" gpuscope
    program_says "opencl: ok"
    has "$(cc -M "${flags[@]}" "$programs/short_names.c")" 'prefix/include/CL/cl.h'
}

wrap_refuses_another_archive() {
    in_new_directory
    copy_working_tree source
    add_stand_in_archive source
    has "$(meson setup build source "${library_only[@]}" -Dopencl=enabled --force-fallback-for=OpenCL-Headers)" \
        'Incorrect hash'
}

takes_the_loader_and_headers_that_a_pc_file_names() {
    in_new_directory
    mkdir -p sdk/{include,lib}
    cp -L "$(library_path libOpenCL.so)" sdk/lib
    ln -s /usr/include/CL sdk/include
    printf '%s\n' "includedir=$PWD/sdk/include" "libdir=$PWD/sdk/lib" 'Name: OpenCL' 'Description: A loader' \
        'Version: 3.0' "Cflags: -I$PWD/sdk/include" "Libs: -L$PWD/sdk/lib -lOpenCL" >OpenCL.pc
    export PKG_CONFIG_PATH='' PKG_CONFIG_LIBDIR=$PWD
    local commands
    commands=$(commands_for -Dopencl=enabled)
    has "$commands" 'sdk/include.*opencl/queue.c'
    has "$commands" 'sdk/lib/libOpenCL.so'
    commands=$(commands_for -Dopencl=enabled -Dload_runtime=true)
    has "$commands" 'sdk/include.*opencl/queue.c'
    lacks "$commands" 'libOpenCL|-lOpenCL'
}

# Lays the system's HIP out as AMD's packages do.
make_rocm() {
    [[ -d /usr/include/hip ]] || skip "no /usr/include/hip"
    in_new_directory
    unset HIP_PATH ROCM_PATH
    rocm="$PWD/rocm 6"
    mkdir -p "$rocm"/{include,lib}
    cp -r /usr/include/hip "$rocm/include"
    cp -L "$(library_path libamdhip64.so)" "$rocm/lib"
}

# finds_rocm_through VARIABLE
finds_rocm_through() {
    make_rocm
    local commands
    commands=$(export "$1=$rocm" && commands_for -Dhip=enabled -Dopencl=disabled)
    has "$commands" 'rocm 6/include'
    has "$commands" 'rocm 6/lib/libamdhip64.so'
}

hip_prefix_comes_first_and_reaches_programs() {
    make_rocm
    mkdir -p other/include/hip
    echo '#error the wrong HIP' >other/include/hip/hip_runtime_api.h
    ROCM_PATH=$PWD/other install_from "$root" "$PWD/prefix" -Dhip=enabled -Dopencl=disabled -Dhip_prefix="$rocm"
    use_prefix "$PWD/prefix"
    link_with_pkg_config "$programs/short_names.c" gpuscope
    program_says '^hip: '
    has "${flags[*]}" 'rocm 6/include.*rocm 6/lib'
    link_with_cmake "$programs/short_names.c" -DREQUEST= -DLINK=hip
    has "$(cat cmake-build/CMakeCache.txt)" 'rocm 6/lib/libamdhip64.so'
}

check_each takes_the_wrap_and_a_loader_without_a_pc_file wrap_refuses_another_archive \
    takes_the_loader_and_headers_that_a_pc_file_names hip_prefix_comes_first_and_reaches_programs
for variable in ROCM_PATH HIP_PATH; do
    check "finds_rocm_through: $variable" finds_rocm_through $variable
done
