subdir('harness')
subdir('core')

# The arguments that make a skipped test of Python, given a reason. See left_out/.
python = find_program('python3')
skip = ['-c', 'import sys; print("1..1"); print("ok 1 - left out # SKIP", sys.argv[1])']

if host_machine.system() == 'windows'
  test('all but the core', python, args: [skip, 'the spy and the doubles need POSIX'], protocol: 'tap')
  subdir_done()
endif
subdir('spy')
sim_opencl = gpuscope_opencl_dep.found()
sim_hip = gpuscope_hip_dep.found() and not hip_is_nvidia
subdir('sim')

# The library once more, for programs that link a double or make its allocations fail. Each record is an
# allocation of its own there, so that sanitizers see its life.
bare_args = library_args + ['-DCELLS_PER_SLAB=1', '-DMOST_SPARE_CELLS=0', '-DSTREAK_FOR_BIAS=2', '-DGPUSCOPE_ASSERTIONS']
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
      c_args: bare_args + hip_source_args,
      include_directories: private_includes,
      dependencies: hip_headers,
    ),
    compile_args: '-DGPUSCOPE_HIP',
    dependencies: [bare_core_dep, sim_hip_dep],
  )
endif

bash = find_program('bash', required: false)
if bash.found() and not meson.is_cross_build()
  two_tests = executable('two-tests', 'harness/two_tests.c', dependencies: [harness_dep, gpuscope_core_dep])
  test('runners', bash, args: [files('harness/runners.sh'), two_tests], protocol: 'tap', suite: 'harness', timeout: 120)
endif

has_lsan = 'address' in get_option('b_sanitize') or 'leak' in get_option('b_sanitize')
can_add_lsan = get_option('b_sanitize') == 'none' and cc.links(
  'int main(void) { return 0; }',
  args: '-fsanitize=leak',
  name: 'LeakSanitizer',
)

subdir('parts')
subdir('behaviour')
subdir('cpp')
subdir('stress')
subdir('process')
subdir('examples')
subdir('package')
subdir('check')
subdir('bench')
subdir('left_out')
