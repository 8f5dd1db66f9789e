subdir('harness')
subdir('core')
# The spy and the doubles need POSIX.
if host_machine.system() == 'windows'
  subdir_done()
endif
subdir('spy')
sim_opencl = gpuscope_opencl_dep.found()
sim_hip = gpuscope_hip_dep.found() and not hip_is_nvidia
subdir('sim')

# The library once more, for programs that link a double or make its allocations fail. Each record is an
# allocation of its own there, so that sanitizers see its life.
bare_args = library_args + ['-DCELLS_PER_SLAB=1', '-DMOST_SPARE_CELLS=0']
bare_core_dep = declare_dependency(
  link_with: static_library('bare-core', core_sources, c_args: bare_args, include_directories: private_includes),
  include_directories: public_includes,
  dependencies: core_dependencies,
)
if sim_opencl
  bare_opencl_dep = declare_dependency(
    link_with: static_library(
      'bare-opencl',
      opencl_sources,
      c_args: bare_args,
      include_directories: private_includes,
      dependencies: opencl_headers,
    ),
    compile_args: '-DGPUSCOPE_OPENCL',
    dependencies: bare_core_dep,
  )
  on_sim_opencl_dep = declare_dependency(dependencies: [bare_opencl_dep, sim_opencl_dep])
endif
if sim_hip
  on_sim_hip_dep = declare_dependency(
    link_with: static_library(
      'bare-hip',
      hip_sources,
      c_args: bare_args + hip_source_args + ['-DNULL_STREAM_SHOWS_CAPTURES=true'], # as the double's does
      include_directories: private_includes,
      dependencies: hip_headers,
    ),
    compile_args: '-DGPUSCOPE_HIP',
    dependencies: [bare_core_dep, sim_hip_dep],
  )
endif

test(
  'runners',
  find_program('harness/runners.sh'),
  args: executable('two-tests', 'harness/two_tests.c', dependencies: [harness_dep, gpuscope_core_dep]),
  protocol: 'tap',
  suite: 'harness',
  timeout: 120,
)

subdir('behaviour')
subdir('stress')
subdir('process')
subdir('examples')
subdir('package')
subdir('check')
subdir('bench')
