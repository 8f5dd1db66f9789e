if is_disabler(checker) or not bash.found()
  subdir_done()
endif

# Reports must name lines in every build type, and a tail call leaves no frame to name.
subject_args = ['-D_GNU_SOURCE', '-g', '-fno-optimize-sibling-calls']

check_subject = executable(
  'check-subject',
  files(
    'subject/drivers.c',
    'subject/leaks.c',
    'subject/processes.c',
    'subject/releases.c',
    'subject/subject.c',
    'subject/waits.c',
  ),
  c_args: subject_args,
  dependencies: [opencl, threads, dependency('dl')],
)
odd_driver = shared_module('odd-driver', 'odd_driver.c', dependencies: opencl)
keeper = shared_module('keeper', 'keeper.c', dependencies: opencl)

extra_arguments = {
  'findings': [],
  'waits': [],
  'launcher': [keeper.full_path(), checker_layer, way_to_layer, get_option('b_sanitize')],
}
foreach name, extra : extra_arguments
  test(
    'check_' + name,
    bash,
    args: [files(name + '.sh'), checker, check_subject, odd_driver.full_path()] + extra,
    depends: [checker_layer, odd_driver, keeper],
    protocol: 'tap',
    suite: 'check',
    timeout: 180,
  )
endforeach

# It brings its own loader and driver, so it runs on a machine with neither.
check_scripted = executable(
  'check-scripted',
  files(
    'scripted/corners.c',
    'scripted/driver.c',
    'scripted/every_call.c',
    'scripted/failures.c',
    'scripted/limits.c',
    'subject/subject.c',
  ),
  c_args: subject_args,
  dependencies: [opencl_headers, dependency('dl')],
)
test(
  'check_scripted',
  bash,
  args: [files('scripted.sh'), checker, check_scripted],
  depends: checker_layer,
  protocol: 'tap',
  suite: 'check',
  timeout: 180,
)

check_overhead = executable(
  'check-overhead',
  files('overhead.c', 'subject/subject.c'),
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
