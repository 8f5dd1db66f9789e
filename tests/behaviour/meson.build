shared_tests = files(
  'corners.c',
  'custom.c',
  'device.c',
  'ends.c',
  'ownership.c',
  'pending.c',
  'plain.c',
  'pool_size.c',
  'reports.c',
  'scratch.c',
  'scratch_around.c',
  'slabs.c',
)
simulated_tests = files('failures.c', 'pending_list.c', 'simulated_work.c')
opencl_tests = files(
  'opencl_calls.c',
  'opencl_choice.c',
  'opencl_codes.c',
  'opencl_corners.c',
  'opencl_device.c',
  'opencl_ends.c',
  'opencl_events.c',
  'opencl_kinds.c',
  'opencl_launch.c',
  'opencl_platforms.c',
  'opencl_sources.c',
)
hip_tests = files(
  'hip_async.c',
  'hip_capture.c',
  'hip_capture_ends.c',
  'hip_codes.c',
  'hip_contract.c',
  'hip_corners.c',
  'hip_custom.c',
  'hip_device.c',
  'hip_devices.c',
  'hip_forks.c',
  'hip_graphs.c',
  'hip_kinds.c',
  'hip_modules.c',
  'hip_neighbours.c',
  'hip_per_thread.c',
)
behaviour = {'protocol': 'tap', 'suite': 'behaviour', 'timeout': 600}

amd_opencl = '/etc/OpenCL/vendors/amdocl64.icd'
has_amd_opencl = import('fs').is_file(amd_opencl)

if gpuscope_opencl_dep.found() and opencl.found()
  test_opencl = executable(
    'test-opencl',
    [shared_tests, opencl_tests, 'opencl_work.c'],
    # The spy cannot come between the library and a runtime that it opens itself.
    dependencies: [harness_dep, opencl_spy_dep, get_option('load_runtime') ? bare_opencl_dep : gpuscope_opencl_dep, opencl],
  )
  test('opencl', test_opencl, kwargs: behaviour)
  if has_amd_opencl and without_simulated_gpu == ''
    # The Khronos loader takes only a folder, and needs the slash.
    configure_file(input: amd_opencl, output: 'amd.icd', command: ['cp', '@INPUT@', '@OUTPUT@'])
    test(
      'opencl-on-simulated-gpu',
      simulate,
      args: test_opencl,
      depends: simulated_gpu,
      env: {'OCL_ICD_VENDORS': meson.current_build_dir() + '/'},
      kwargs: behaviour,
    )
  endif
endif

if sim_opencl
  test(
    'opencl-sim',
    executable(
      'test-opencl-sim',
      [shared_tests, simulated_tests, opencl_tests],
      c_args: '-DSIMULATED',
      dependencies: [harness_dep, on_sim_opencl_dep],
    ),
    kwargs: behaviour,
  )
endif

if gpuscope_hip_dep.found() and hip.found()
  test(
    'hip-no-device',
    executable('test-hip-no-device', 'hip_no_device.c', dependencies: [harness_dep, gpuscope_hip_dep, hip]),
    env: {'HIP_VISIBLE_DEVICES': '-1', 'CUDA_VISIBLE_DEVICES': '-1'},
    kwargs: behaviour,
  )
  if hip_code_command.length() > 0
    test_kernels = custom_target(input: 'kernels.hip', output: 'kernels.co', command: hip_code_command, build_by_default: true)
    test_hip = executable(
      'test-hip',
      [shared_tests, hip_tests, 'hip_work.c'],
      c_args: ['-DCODE_OBJECT="@0@"'.format(test_kernels.full_path()), '-Wno-deprecated-declarations'],
      link_depends: test_kernels,
      dependencies: [harness_dep, spy_dep, gpuscope_hip_dep, hip],
    )
    test('hip', test_hip, kwargs: behaviour)
    if without_simulated_gpu == ''
      # ROCm 5 loses memory under too many calls to suppress. The double counts this suite's leaks.
      no_leak_check = {'LSAN_OPTIONS': 'detect_leaks=0'}
      test('hip-on-simulated-gpu', simulate, args: test_hip, depends: simulated_gpu, env: no_leak_check, kwargs: behaviour)
    endif
  endif
endif

if sim_hip and sim_kernel_compiler.found()
  sim_test_kernels = custom_target(
    input: 'kernels.hip',
    output: 'kernels.sim.co',
    command: sim_kernel_command + ['-DSIM_KERNELS=write_late'],
  )
  test_hip_sim = executable(
    'test-hip-sim',
    [shared_tests, simulated_tests, hip_tests],
    c_args: ['-DSIMULATED', '-DCODE_OBJECT="@0@"'.format(sim_test_kernels.full_path()), '-Wno-deprecated-declarations'],
    link_depends: sim_test_kernels,
    dependencies: [harness_dep, on_sim_hip_dep],
  )
  foreach release : ['502', '507', '603', '604', '702', 'CUDA']
    test('hip-sim-' + release, test_hip_sim, env: {'SIM_HIP_RELEASE': release}, kwargs: behaviour)
  endforeach
endif
