if not sim_opencl
  subdir_done()
endif

stress_sources = files(
  'both_runtimes.c',
  'every_kind.c',
  'heap.c',
  'memory.c',
  'random/arenas.c',
  'random/clean_ups.c',
  'random/ends.c',
  'random/graphs.c',
  'random/model.c',
  'random/opencl_kinds.c',
  'random/program.c',
  'random/refusals.c',
  'random/run.c',
  'random/things.c',
  'random/time.c',
  'random/work.c',
  'threads.c',
)
stress_options = {
  'c_args': ['-DSOURCE_FILE="@0@"'.format(meson.current_source_dir() / 'heap.h'), '-Wno-deprecated-declarations'],
  'link_args': [
    '-Wl,--wrap=malloc,--wrap=calloc,--wrap=realloc,--wrap=posix_memalign,--wrap=free',
    '-Wl,--wrap=gpuscope_nanoseconds,--wrap=gpuscope_milliseconds,--wrap=gpuscope_pause',
  ],
  'dependencies': [harness_dep, on_sim_opencl_dep],
}
if sim_hip and sim_kernel_compiler.found()
  stress_sources += files('hip.c', 'random/hip_kinds.c')
  stress_options += {
    'c_args': stress_options['c_args'] + hip_source_args + '-DCODE_OBJECT="@0@"'.format(sim_test_kernels.full_path()),
    'link_depends': sim_test_kernels,
    'dependencies': stress_options['dependencies'] + on_sim_hip_dep,
  }
else
  stress_sources += files('no_hip.c')
endif

stress = executable('test-stress', stress_sources, 'faults.c', kwargs: stress_options)
test('stress', stress, protocol: 'tap', suite: 'stress', timeout: 600)

# The core as it ships, with slabs and spare cells. Its objects come first, so the bare core's are not linked.
stress_slabs = executable(
  'test-stress-slabs',
  stress_sources,
  'slabs.c',
  objects: core_library.extract_all_objects(recursive: true),
  kwargs: stress_options,
)
test('stress-slabs', stress_slabs, protocol: 'tap', suite: 'stress', timeout: 600)
