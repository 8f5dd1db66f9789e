# A simulated GPU under AMD's own runtimes; see gpu.h. `simulate` runs a program on it, and
# without_simulated_gpu says why there is none, or is ''.
without_simulated_gpu = ''
if not hip.found() or hip_is_nvidia
  without_simulated_gpu = 'AMD\'s HIP is not in use'
elif host_machine.system() != 'linux' or meson.is_cross_build()
  without_simulated_gpu = 'it needs a native build on Linux'
elif hip_code_command.length() == 0
  without_simulated_gpu = 'hipcc is missing'
elif 'gfx906' not in hip_architectures
  without_simulated_gpu = 'hip_arch lacks gfx906'
else
  comgr_header = cc.has_header('amd_comgr/amd_comgr.h', args: hip_args) ? 'amd_comgr/amd_comgr.h' : 'amd_comgr.h'
  if not (cc.has_header(comgr_header, args: hip_args) and cc.has_header('hsa/hsa.h', args: hip_args))
    without_simulated_gpu = 'the headers of HSA or comgr are missing'
  endif
endif
# For examples/run.
configure_file(input: 'why-missing.in', output: 'why-missing', configuration: {'reason': without_simulated_gpu})
if without_simulated_gpu != ''
  subdir_done()
endif

simulated_gpu = shared_library(
  'hsa-runtime64',
  files(
    'address_space.c',
    'agents.c',
    'copies.c',
    'decode.c',
    'dispatch.c',
    'executables.c',
    'host.c',
    'images.c',
    'operations.c',
    'other_calls.c',
    'pools.c',
    'queues.c',
    'signals.c',
    'virtual_memory.c',
    'wave.c',
  ),
  soversion: '1',
  # HSA dictates the signatures.
  c_args: ['-D_GNU_SOURCE', '-DCOMGR_HEADER=<@0@>'.format(comgr_header), '-Wno-unused-parameter'],
  link_args: '-Wl,--version-script=' + meson.current_source_dir() / 'exports.map',
  link_depends: 'exports.map',
  dependencies: [hip_headers, dependency('dl'), threads, cc.find_library('m')],
  # It stands for the hardware, whatever the program above it is built with.
  override_options: ['optimization=2', 'b_sanitize=none', 'b_coverage=false'],
)
simulate = find_program(configure_file(input: 'simulate', output: 'simulate', command: ['cp', '@INPUT@', '@OUTPUT@']))
executable('probe', 'probe.c', dependencies: hip)

bash = find_program('bash', required: false)
if with_tests and bash.found()
  selftest_kernels = custom_target(
    input: 'selftest.hip',
    output: 'selftest.co',
    command: hip_code_command,
    depend_files: 'selftest.h',
  )
  gpu_selftest = executable(
    'selftest',
    'selftest.c',
    c_args: '-DCODE_OBJECT="@0@"'.format(selftest_kernels.full_path()),
    link_depends: selftest_kernels,
    dependencies: hip,
  )
  test(
    'simulated-gpu',
    bash,
    args: [files('selftest.sh'), simulate.full_path(), gpu_selftest, meson.global_build_root()],
    depends: simulated_gpu,
    protocol: 'tap',
    suite: 'sim',
    timeout: 300,
  )
endif
