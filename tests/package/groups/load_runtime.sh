# shellcheck shell=bash disable=SC2154
# The option load_runtime. The group `cross` tries it on a system that has no runtime at all.

use_loading_installation() {
    use_installation loading -Dload_runtime=true
}

nothing_links_a_runtime() {
    use_loading_installation
    local runtimes='OpenCL|amdhip64'
    lacks "$(dynamic_section "$prefix"/lib/libgpuscope-*.so)" "$runtimes"
    flags_of --static --libs gpuscope
    lacks "${flags[*]}" "$runtimes"
    link_with_cmake "$programs/short_names.c" -DREQUEST= -DLINK=gpuscope -Dgpuscope_USE_STATIC_LIBS=ON \
        -DCMAKE_C_FLAGS=-Wl,--no-as-needed
    lacks "$(dynamic_section program)" "$runtimes"
    program_says "opencl: ok"
    exports_only_gpuscope_names --dynamic "$prefix"/lib/libgpuscope-opencl.so
}

opencl_is_found_at_run_time() {
    use_loading_installation
    link_with_pkg_config "$programs/short_names.c" gpuscope-opencl
    program_says "opencl: ok"
}

a_slot_alone_finds_opencl() {
    use_loading_installation
    flags_of --cflags --libs gpuscope-opencl
    cc "$programs/slot_alone.c" "${flags[@]}" -lOpenCL -o program
    ./program
}

hip_is_found_at_run_time() {
    use_loading_installation
    needs_hip
    link_with_pkg_config "$programs/short_names.c" gpuscope-hip
    program_says "hip: (ok|no device)"
    lacks "$(./program 2>&1)" 'no HIP runtime'
}

a_runtime_that_cannot_be_loaded_is_no_device() {
    use_loading_installation
    needs_hip
    link_with_pkg_config "$programs/short_names.c" gpuscope
    touch libOpenCL.so.1 libamdhip64.so.{5..9}
    LD_LIBRARY_PATH=$PWD:$LD_LIBRARY_PATH
    program_says "opencl: no device" 'no OpenCL runtime.*Install' "hip: no device" 'no HIP runtime.*Install'
}

check_each nothing_links_a_runtime opencl_is_found_at_run_time hip_is_found_at_run_time \
    a_slot_alone_finds_opencl a_runtime_that_cannot_be_loaded_is_no_device
