# shellcheck shell=bash disable=SC2154
# HIP's NVIDIA platform, on the CUDA 12 that CUDA_PATH names. The driver's stub stands in for a GPU.

# links_cuda RUNTIME: with a copy of the toolkit that has only this one of CUDA's runtimes.
links_cuda() {
    [[ ${CUDA_PATH-} ]] || skip "CUDA_PATH is not set"
    in_new_directory
    local libraries=$CUDA_PATH/lib64
    [[ -d $libraries ]] || libraries=$CUDA_PATH/lib
    mkdir -p cuda/lib driver
    ln -s "$CUDA_PATH/include" cuda
    ln -s "$libraries/$1"* "$libraries/stubs" cuda/lib
    ln -s "$libraries/stubs/libcuda.so" driver/libcuda.so.1
    CUDA_PATH=$PWD/cuda install_from "$root" "$PWD/prefix" -Dhip=enabled -Dhip_platform=nvidia -Dopencl=disabled
    exports_only_gpuscope_names --dynamic prefix/lib/libgpuscope-hip.so

    LD_LIBRARY_PATH=$PWD/cuda/lib:$PWD/driver
    use_prefix "$PWD/prefix"
    link_with_pkg_config "$programs/short_names.c" gpuscope
    program_says 'failed with cuda'
    rm program
    link_with_cmake "$programs/short_names.c" -DREQUEST= -DLINK=hip -Dgpuscope_USE_STATIC_LIBS=ON
    program_says 'failed with cuda'
    lacks "$(dynamic_section program prefix/lib/libgpuscope-hip.so)" stubs
}

check links_cudas_shared_runtime links_cuda libcudart.so
check links_cudas_static_runtime links_cuda libcudart_static.a
