gpuscope_hip_dep = dependency('', required: false)
hip = dependency('', required: false)
hip_headers = hip
hip_is_nvidia = get_option('hip_platform') == 'nvidia'
if get_option('hip').disabled()
  subdir_done()
endif

# HIP installs no pkg-config file.
hip_args = [hip_is_nvidia ? '-D__HIP_PLATFORM_NVIDIA__' : '-D__HIP_PLATFORM_AMD__']
hip_library_dirs = []
if get_option('hip_prefix') != ''
  hip_args += ['-isystem', get_option('hip_prefix') / 'include']
  hip_library_dirs += get_option('hip_prefix') / 'lib'
endif
if hip_is_nvidia
  cuda_prefix = get_option('hip_cuda_prefix') != '' ? get_option('hip_cuda_prefix') : '/usr/local/cuda'
  hip_args += ['-isystem', cuda_prefix / 'include']
  cuda_dirs = [cuda_prefix / 'lib64', cuda_prefix / 'lib']
  hip_libraries = [cc.find_library('cudart', dirs: cuda_dirs, required: get_option('hip'))]
  hip_link_args = ['-L' + cuda_dirs[0] / 'stubs', '-L' + cuda_dirs[1] / 'stubs', '-lcuda']
else
  hip_libraries = [cc.find_library('amdhip64', dirs: hip_library_dirs, required: get_option('hip'))]
  hip_link_args = []
endif
if not hip_libraries[0].found() or not cc.has_header('hip/hip_runtime_api.h', args: hip_args, required: get_option('hip'))
  subdir_done()
endif
hip_headers = declare_dependency(compile_args: hip_args)
hip = declare_dependency(compile_args: hip_args, link_args: hip_link_args, dependencies: hip_libraries)

hip_sources = files(
  'backend.c',
  'context.c',
  'graph.c',
  'memory.c',
  'module.c',
  'own.c',
  'stream.c',
  'texture.c',
  'visit.c',
)
# AMD deprecates the context calls, and has no other way to get a hipCtx_t.
hip_source_args = ['-Wno-deprecated-declarations']
if not cc.has_header_symbol('hip/hip_runtime_api.h', 'hipCreateSurfaceObject', args: hip_args)
  hip_source_args += '-DGPUSCOPE_CXX_SURFACES'
endif
hip_is_loaded = get_option('load_runtime') and not hip_is_nvidia
hip_runtime = hip_is_loaded ? hip_headers : hip

hip_library = library(
  'gpuscope-hip',
  hip_sources + (hip_is_loaded ? files('driver.c') : []),
  c_args: library_args + hip_source_args + (hip_is_loaded ? runtime_args : []),
  include_directories: private_includes,
  dependencies: [gpuscope_core_dep, hip_runtime, threads],
  kwargs: library_options,
)
gpuscope_hip_dep = declare_dependency(
  link_with: hip_library,
  compile_args: '-DGPUSCOPE_HIP',
  dependencies: [gpuscope_core_dep, hip_runtime],
)
meson.override_dependency('gpuscope-hip', gpuscope_hip_dep)
install_headers('../../include/gpuscope/hip.h', subdir: 'gpuscope')
pkgconfig.generate(
  hip_library,
  description: 'The HIP back end of gpuscope',
  requires: 'gpuscope-core',
  libraries: hip_runtime,
  extra_cflags: '-DGPUSCOPE_HIP',
)
