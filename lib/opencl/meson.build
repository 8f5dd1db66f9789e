gpuscope_opencl_dep = dependency('', required: false)
opencl = dependency('', required: false)
opencl_headers = opencl
if get_option('opencl').disabled()
  subdir_done()
endif

opencl_is_linked = not get_option('load_runtime')
opencl_loader = dependency('OpenCL', method: 'pkg-config', required: false)
if not opencl_loader.found()
  opencl_loader = cc.find_library('OpenCL', required: opencl_is_linked ? get_option('opencl') : false)
endif
if opencl_is_linked and not opencl_loader.found()
  subdir_done()
endif

# The wrap is the last resort. Only --force-fallback-for makes the first line take it.
opencl_headers = dependency('OpenCL-Headers', method: 'pkg-config', required: false)
opencl_headers_origin = opencl_headers
if not opencl_headers.found() and cc.has_header('CL/cl.h', dependencies: opencl_loader)
  opencl_headers_origin = opencl_loader
  opencl_headers = declare_dependency(dependencies: opencl_loader.partial_dependency(compile_args: true))
elif not opencl_headers.found()
  opencl_headers = dependency('OpenCL-Headers', allow_fallback: true, required: get_option('opencl'))
endif
if not opencl_headers.found()
  subdir_done()
endif
if opencl_loader.found()
  opencl = declare_dependency(dependencies: [opencl_loader, opencl_headers])
endif

opencl_sources = files(
  'adopt.c',
  'backend.c',
  'choice.c',
  'context.c',
  'custom.c',
  'device.c',
  'error.c',
  'event.c',
  'host.c',
  'image.c',
  'launch.c',
  'mapping.c',
  'mem.c',
  'platform.c',
  'program.c',
  'queue.c',
  'sampler.c',
  'source.c',
  'svm.c',
)
opencl_runtime = opencl_is_linked ? opencl : opencl_headers

recipes += {
  'opencl': {
    'sources': opencl_sources + (opencl_is_linked ? [] : files('driver.c')),
    'c_args': library_args + runtime_args,
    'dependencies': [opencl_runtime, threads],
  },
}
opencl_library = build_target(
  'gpuscope-opencl',
  target_type: library_type,
  include_directories: private_includes,
  link_with: core_library,
  kwargs: library_options + recipes['opencl'],
)
gpuscope_opencl_dep = declare_dependency(
  link_with: opencl_library,
  compile_args: '-DGPUSCOPE_OPENCL',
  dependencies: [gpuscope_core_dep, opencl_runtime],
)

opencl_component = {
  'dependency': gpuscope_opencl_dep,
  'description': 'The OpenCL back end of gpuscope',
  'defines': ['GPUSCOPE_OPENCL'],
  'links': opencl_is_linked ? ['OpenCL'] : [],
}
if opencl_headers_origin.type_name() == 'pkgconfig'
  opencl_component += {
    'include_dirs': [opencl_headers_origin.get_variable('includedir', default_value: '')],
  }
endif
if opencl_is_linked and opencl_loader.type_name() == 'pkgconfig'
  opencl_component += {'link_dirs': [opencl_loader.get_variable('libdir', default_value: '')]}
endif
components += {'opencl': opencl_component}
