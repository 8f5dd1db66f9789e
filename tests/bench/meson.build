# One program for each runtime and each double, from the same sections. tests/bench/run builds and runs them.

if host_machine.system() != 'linux' or not cc.has_header_symbol('malloc.h', 'mallinfo2')
  subdir_done()
endif

bench_includes = include_directories('common')
bench_args = ['-D_GNU_SOURCE']
subdir('peers')

talloc = dependency('talloc', required: false)
bench_dependencies = [gpuscope_core_dep, threads, dependency('dl'), cc.find_library('m', required: false), talloc]
bench_dep = declare_dependency(
  link_whole: static_library(
    'bench',
    'common/bench.c',
    'common/calls.c',
    'common/frame.c',
    'common/main.c',
    'common/measure.c',
    'common/peers.c',
    'common/play.c',
    'common/process.c',
    'common/script.c',
    'common/stack.c',
    'common/table.c',
    'common/trace_file.c',
    'sections/alive.c',
    'sections/backlog.c',
    'sections/cleanups.c',
    'sections/frames.c',
    'sections/growth.c',
    'sections/idle.c',
    'sections/memory.c',
    'sections/overlap.c',
    'sections/ownership.c',
    'sections/plain.c',
    'sections/queues.c',
    'sections/rounds.c',
    'sections/threads.c',
    'sections/trace.c',
    'sections/warm.c',
    'sections/workloads.c',
    c_args: bench_args + [f'-DPEER_DIRECTORY="@peer_directory@"'] + (talloc.found() ? ['-DHAVE_TALLOC'] : []),
    include_directories: bench_includes,
    dependencies: bench_dependencies,
  ),
  compile_args: bench_args,
  include_directories: bench_includes,
  dependencies: bench_dependencies,
)

bench_core = executable('bench-core', 'core/backend.c', 'core/calls.c', dependencies: bench_dep)
bench_targets = [
  bench_core,
  shared_module('heap', 'common/heap.c', c_args: bench_args, name_prefix: '', build_by_default: false),
]
test('bench-core', bench_core, args: '--quick', suite: 'bench')
bench_checks = ['-B', files('checks.py')]
test('bench-files', python, args: [bench_checks, bench_core, 'TraceFiles', 'Publishing'], suite: 'bench')

# A double comes first on the link line, so that it answers the real libraries' calls. It cannot where those
# load the runtime themselves.
bench_doubles = not get_option('load_runtime') and get_option('default_library') != 'static'

if gpuscope_opencl_dep.found() and opencl.found()
  bench_sources = files('opencl/backend.c', 'opencl/calls.c', 'opencl/kinds.c')
  bench_opencl = executable(
    'bench-opencl',
    bench_sources,
    c_args: '-DON_DOUBLE=0',
    dependencies: [bench_dep, gpuscope_opencl_dep, opencl],
    build_by_default: false,
  )
  bench_targets += bench_opencl
  test('bench-pools-opencl', python, args: [bench_checks, bench_opencl, 'Pools'], suite: 'bench', timeout: 300)
  if bench_doubles and sim_opencl
    bench_double = executable(
      'bench-opencl-double',
      bench_sources,
      c_args: '-DON_DOUBLE=1',
      dependencies: [sim_opencl_dep, bench_dep, gpuscope_opencl_dep],
    )
    bench_targets += bench_double
    test('bench-opencl', bench_double, args: '--quick', suite: 'bench', timeout: 300)
    test('bench-pools-opencl-double', python, args: [bench_checks, bench_double, 'Pools'], suite: 'bench')
  endif
endif

if gpuscope_hip_dep.found()
  bench_sources = files('hip/backend.c', 'hip/calls.c')
  if hip.found() and hip_code_command.length() > 0
    bench_code = custom_target(
      input: 'hip/kernels.hip',
      output: 'kernels.co',
      command: hip_code_command,
      build_by_default: false,
    )
    bench_targets += bench_code
    bench_targets += executable(
      'bench-hip',
      bench_sources,
      c_args: hip_source_args + ['-DON_DOUBLE=0', '-DCODE_OBJECT="@0@"'.format(bench_code.full_path())],
      dependencies: [bench_dep, gpuscope_hip_dep, hip],
      build_by_default: false,
    )
  endif
  if bench_doubles and sim_hip and sim_kernel_compiler.found()
    bench_code = custom_target(
      input: 'hip/kernels.hip',
      output: 'kernels.sim.co',
      command: sim_kernel_command + ['-DSIM_KERNELS=stamp,stamp_all,spin'],
    )
    bench_double = executable(
      'bench-hip-double',
      bench_sources,
      c_args: hip_source_args + ['-DON_DOUBLE=1', '-DCODE_OBJECT="@0@"'.format(bench_code.full_path())],
      dependencies: [sim_hip_dep, bench_dep, gpuscope_hip_dep],
    )
    bench_targets += [bench_code, bench_double]
    test('bench-hip', bench_double, args: '--quick', depends: bench_code, suite: 'bench', timeout: 300)
    test(
      'bench-pools-hip-double',
      python,
      args: [bench_checks, bench_double, 'Pools'],
      depends: bench_code,
      suite: 'bench',
    )
  endif
endif

alias_target('bench', bench_targets)
alias_target('bench-all', bench_targets + peer_modules)
