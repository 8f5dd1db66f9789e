# shellcheck shell=bash disable=SC2154
# Builds for aarch64 and Windows. Neither toolchain has a runtime, and MinGW has no OpenCL headers.

# cross_file TRIPLE SYSTEM CPU
cross_file() {
    cat >cross.ini <<END
[binaries]
c = '$1-gcc'
ar = '$1-ar'
strip = '$1-strip'
[host_machine]
system = '$2'
cpu_family = '$3'
cpu = '$3'
endian = 'little'
END
}

opencl_names() {
    grep -oE '^cl[A-Z]\w+' /usr/include/CL/cl.h | sort -u
}

for_aarch64() {
    needs aarch64-linux-gnu-gcc qemu-aarch64
    in_new_directory
    cross_file aarch64-linux-gnu linux aarch64
    export CC=aarch64-linux-gnu-gcc QEMU_LD_PREFIX=/usr/aarch64-linux-gnu
}

builds_for_aarch64_and_passes_the_cores_tests() {
    for_aarch64
    opencl_names | sed 's/.*/void &(void) {}/' | "$CC" -x c -shared -fPIC - -o libOpenCL.so
    meson setup build "$root" --cross-file=cross.ini "${library_only[@]}" -Dopencl=enabled -Dhip=disabled \
        -Dtests=true -Dc_link_args="-L$PWD"
    meson compile -C build gpuscope-opencl:shared_library test-core
    has "$(dynamic_section build/lib/opencl/libgpuscope-opencl.so)" 'NEEDED.*libOpenCL'
    qemu-aarch64 build/tests/core/test-core
}

# Debian's cross compilers see /usr/include.
loading_needs_only_headers_and_starts_with_no_runtime() {
    for_aarch64
    [[ -d /usr/include/hip ]] || skip "no /usr/include/hip"
    install_from "$root" "$PWD/prefix" --cross-file=cross.ini -Dload_runtime=true -Dopencl=enabled -Dhip=enabled \
        -Dtests=true -Dexamples=true
    use_prefix "$PWD/prefix"
    link_with_pkg_config "$programs/short_names.c" gpuscope
    local output
    output=$(qemu-aarch64 program 2>&1)
    has "$output" "opencl: no device"
    has "$output" "hip: no device"
}

for_windows() {
    needs x86_64-w64-mingw32-gcc wine
    in_new_directory
    cross_file x86_64-w64-mingw32 windows x86_64
    copy_working_tree_with_wrap source
    # The overrides keep Wine from offering to download Mono and Gecko, and from adding menu entries.
    export WINEPREFIX=$scratch/wine WINEDEBUG=-all WINEDLLOVERRIDES='mscoree,mshtml,winemenubuilder.exe='
    trap 'wineserver --kill || true' EXIT
}

builds_for_windows_and_passes_the_cores_tests() {
    for_windows
    { echo EXPORTS && opencl_names; } >OpenCL.def
    x86_64-w64-mingw32-dlltool --input-def OpenCL.def --dllname OpenCL.dll --output-lib libOpenCL.a
    meson setup build source --cross-file=cross.ini "${library_only[@]}" -Dopencl=enabled -Dtests=true \
        -Dc_link_args="-L$PWD"
    meson compile -C build
    local exports
    exports=$(x86_64-w64-mingw32-nm --format=just-symbols build/lib/*/*.dll.a | sed -n 's/^__imp_//p')
    has "$exports" '^gpuscope_cl_buffer'
    lacks "$(grep -v '^gpuscope_' <<<"$exports")" .
    WINEPATH=$PWD/build/lib/core wine build/tests/core/test-core.exe
}

windows_program_links_with_cmake_and_loads_opencl() {
    for_windows
    install_from source "$PWD/prefix" --cross-file=cross.ini -Dopencl=enabled -Dload_runtime=true
    use_prefix "$PWD/prefix"
    link_with_cmake "$programs/short_names.c" -DCMAKE_SYSTEM_NAME=Windows -DCMAKE_C_COMPILER=x86_64-w64-mingw32-gcc
    export WINEPATH=$prefix/bin
    has "$(wine program.exe)" "opencl: ok"
    has "$(WINEDLLOVERRIDES+=';opencl=' wine program.exe)" "opencl: no device"
}

check_each builds_for_aarch64_and_passes_the_cores_tests loading_needs_only_headers_and_starts_with_no_runtime \
    builds_for_windows_and_passes_the_cores_tests windows_program_links_with_cmake_and_loads_opencl
