if is_disabler(checker) or not bash.found()
  subdir_done()
endif

# Reports must name lines in every build type, and a tail call leaves no frame to name.
subject_args = ['-D_GNU_SOURCE', '-g', '-fno-optimize-sibling-calls']

scenario = files('subject/scenario.c')
check_test = {'protocol': 'tap', 'suite': 'check', 'timeout': 180}

hip_subject_code = []
if without_simulated_gpu == '' and without_hip_programs == ''
  subdir('hip')
endif

# It brings its own runtime, so it runs on a machine without HIP.
check_scripted_hip = executable(
  'check-scripted-hip',
  scenario,
  files('scripted_hip/corners.c', 'scripted_hip/every_call.c', 'scripted_hip/exits.c'),
  c_args: subject_args,
  dependencies: threads,
  link_with: shared_library(
    'scripted-hip',
    'scripted_hip/runtime.c',
    link_args: '-Wl,--version-script=' + meson.current_source_dir() / 'scripted_hip/runtime.map',
  ),
)
hip_shim = shared_module('hip-shim', 'scripted_hip/shim.c', c_args: subject_args, dependencies: dependency('dl'))
test(
  'check_scripted_hip',
  bash,
  args: [files('scripted_hip.sh'), checker, check_scripted_hip, hip_shim.full_path(), hip_subject_code],
  depends: [checker_layer, hip_shim],
  kwargs: check_test,
)

if not opencl.found()
  subdir_done()
endif

check_subject = executable(
  'check-subject',
  scenario,
  files(
    'subject/arguments.c',
    'subject/drivers.c',
    'subject/host.c',
    'subject/leaks.c',
    'subject/processes.c',
    'subject/releases.c',
    'subject/scratch.c',
    'subject/subject.c',
    'subject/waits.c',
  ),
  c_args: subject_args,
  dependencies: [gpuscope_opencl_dep, opencl, threads, dependency('dl')],
)
odd_driver = shared_module('odd-driver', 'odd_driver.c', dependencies: opencl)
keeper = shared_module('keeper', 'keeper.c', dependencies: opencl)

extra_arguments = {
  'findings': [],
  'waits': [],
  'memory': [],
  'launcher': [keeper.full_path(), checker_layer, way_to_layer, get_option('b_sanitize')],
}
foreach name, extra : extra_arguments
  test(
    'check_' + name,
    bash,
    args: [files(name + '.sh'), checker, check_subject, odd_driver.full_path()] + extra,
    depends: [checker_layer, odd_driver, keeper],
    kwargs: check_test,
  )
endforeach

# It brings its own loader and driver, so it runs on a machine with neither.
check_scripted = executable(
  'check-scripted',
  scenario,
  files(
    'scripted/corners.c',
    'scripted/driver.c',
    'scripted/every_call.c',
    'scripted/extensions.c',
    'scripted/failures.c',
    'scripted/limits.c',
    'subject/subject.c',
  ),
  c_args: subject_args,
  dependencies: [opencl_headers, dependency('dl'), dependency('threads')],
)
test(
  'check_scripted',
  bash,
  args: [files('scripted.sh'), checker, check_scripted],
  depends: checker_layer,
  kwargs: check_test,
)

check_overhead = executable(
  'check-overhead',
  scenario,
  files('frames.c', 'overhead.c', 'subject/subject.c'),
  c_args: subject_args,
  dependencies: opencl,
)
benchmark(
  'check_overhead',
  checker,
  args: ['--require-calls', check_overhead, 'frames'],
  suite: 'check',
  timeout: 300,
)
