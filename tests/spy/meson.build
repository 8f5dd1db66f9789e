spy_library = shared_library('spy', 'spy.c', c_args: '-D_GNU_SOURCE', dependencies: threads)
spy_dep = declare_dependency(link_with: spy_library, include_directories: include_directories('.'))

# Link it before `opencl`, or name it in LD_PRELOAD.
opencl_spy_dep = dependency('', required: false)
if opencl.found()
  opencl_spy = shared_library('spy-opencl', 'opencl.c', dependencies: [spy_dep, opencl_headers, dependency('dl')])
  opencl_spy_dep = declare_dependency(link_with: opencl_spy, dependencies: spy_dep)
endif
