# Each peer is a module that the benchmarks load if it is there. Only tests/bench/run builds them.

peer_directory = meson.current_build_dir()
peer_modules = []
peer_options = {
  'name_prefix': '',
  'include_directories': bench_includes,
  'build_by_default': false,
}

if opencl.found() and add_languages('cpp', native: false, required: false)
  foreach name, header : {'opencl-hpp': 'CL/opencl.hpp', 'boost-compute': 'boost/compute/svm.hpp'}
    if meson.get_compiler('cpp').has_header(header, dependencies: opencl_headers)
      peer_modules += shared_module(
        name,
        name.underscorify() + '.cpp',
        dependencies: opencl,
        kwargs: peer_options,
      )
    endif
  endforeach
endif

if opencl.found()
  peer_modules += shared_module(
    'pyopencl',
    'pyopencl.c',
    c_args: bench_args,
    dependencies: dependency('dl'),
    kwargs: peer_options,
  )
endif

if hip.found()
  peer_modules += shared_module('malloc-async', 'malloc_async.c', dependencies: hip, kwargs: peer_options)
endif

if not (hip_is_nvidia and hip_code_command.length() > 0)
  subdir_done()
endif

# These use nvcc's own CUDA, which may be newer than HIP's. Hiding its runtime keeps the two apart.
nvcc_module = [
  hip_compiler,
  ['-std=c++20', '-O2', '-DNDEBUG', '-shared', '-Xcompiler', '-fPIC', '-Xlinker', '--exclude-libs=ALL'],
  ['-I', meson.current_source_dir() / '../common', '@INPUT@', '-o', '@OUTPUT@'],
]
nvcc_options = {'depend_files': files('../common/peer.h'), 'build_by_default': false}
peer_modules += custom_target(input: 'cub.cu', output: 'cub.so', command: nvcc_module, kwargs: nvcc_options)

python = find_program('python3', required: false)
find_torch = 'import importlib.util as u; print(u.find_spec("torch").submodule_search_locations[0])'
torch = python.found() ? run_command(python, '-c', find_torch, check: false).stdout().strip() : ''
if torch != '' and fs.exists(torch / 'lib/libc10_cuda.so')
  peer_modules += custom_target(
    input: 'pytorch.cpp',
    output: 'pytorch.so',
    command: nvcc_module + [
      ['-isystem', torch / 'include', '-L', torch / 'lib', '-lc10_cuda', '-lc10'],
      ['-Xlinker', '-rpath=' + torch / 'lib'],
    ],
    kwargs: nvcc_options,
  )
endif
