gpuscope_opencl_dep = dependency('', required: false)
opencl = dependency('OpenCL', required: get_option('opencl'))
opencl_headers = opencl.partial_dependency(compile_args: true, includes: true)
if not opencl.found()
  subdir_done()
endif

opencl_sources = files(
  'adopt.c',
  'backend.c',
  'context.c',
  'device.c',
  'error.c',
  'event.c',
  'host.c',
  'image.c',
  'mapping.c',
  'mem.c',
  'program.c',
  'queue.c',
  'sampler.c',
  'svm.c',
)
opencl_runtime = get_option('load_runtime') ? opencl_headers : opencl

opencl_library = library(
  'gpuscope-opencl',
  opencl_sources + (get_option('load_runtime') ? files('driver.c') : []),
  c_args: library_args + runtime_args,
  include_directories: private_includes,
  dependencies: [gpuscope_core_dep, opencl_runtime, threads],
  kwargs: library_options,
)
gpuscope_opencl_dep = declare_dependency(
  link_with: opencl_library,
  compile_args: '-DGPUSCOPE_OPENCL',
  dependencies: [gpuscope_core_dep, opencl_runtime],
)
meson.override_dependency('gpuscope-opencl', gpuscope_opencl_dep)
install_headers('../../include/gpuscope/opencl.h', subdir: 'gpuscope')
pkgconfig.generate(
  opencl_library,
  description: 'The OpenCL back end of gpuscope',
  requires: 'gpuscope-core',
  libraries: opencl_runtime,
  extra_cflags: '-DGPUSCOPE_OPENCL',
)
