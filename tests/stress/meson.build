if not (sim_opencl and sim_hip and sim_kernel_compiler.found())
  subdir_done()
endif

stress = executable(
  'test-stress',
  ['every_kind.c', 'faults.c', 'heap.c', 'memory.c', 'model.c', 'random.c', 'threads.c'],
  c_args: [
    '-DCODE_OBJECT="@0@"'.format(sim_test_kernels.full_path()),
    '-DSOURCE_FILE="@0@"'.format(meson.current_source_dir() / 'heap.h'),
    '-Wno-deprecated-declarations',
  ],
  link_args: '-Wl,--wrap=malloc,--wrap=calloc,--wrap=realloc,--wrap=posix_memalign,--wrap=free',
  link_depends: sim_test_kernels,
  dependencies: [harness_dep, on_sim_opencl_dep, on_sim_hip_dep],
)
test('stress', stress, protocol: 'tap', suite: 'stress', timeout: 600)
