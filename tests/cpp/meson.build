# gpuscope.hpp, and what the C macros expand to in C++. tests/package compiles both under older standards.
has_cpp20 = has_cpp and cxx.has_argument('-std=c++20')
has_opencl_hpp = has_cpp20 and sim_opencl and cxx.has_header('CL/opencl.hpp', dependencies: opencl_headers)
if not has_cpp20
  subdir_done()
endif

cpp_test = {'protocol': 'tap', 'suite': 'cpp', 'timeout': 300}
cpp_program = {'cpp_args': cpp_warnings, 'override_options': ['cpp_std=c++20']}

test(
  'cpp',
  executable('test-cpp', 'arena.cpp', 'macros.cpp', dependencies: [harness_dep, bare_core_dep], kwargs: cpp_program),
  kwargs: cpp_test,
)

if sim_opencl
  test(
    'cpp-opencl-sim',
    executable(
      'test-cpp-opencl-sim',
      'opencl.cpp',
      dependencies: [harness_dep, on_sim_opencl_dep],
      kwargs: cpp_program,
    ),
    kwargs: cpp_test,
  )
  # The double runs no kernel, and opencl.hpp names calls that it lacks.
  foreach name : ['opencl'] + (has_opencl_hpp ? ['opencl-hpp'] : [])
    program = executable(
      'test-cpp-' + name,
      name == 'opencl' ? 'opencl_launch.cpp' : 'opencl_hpp.cpp',
      dependencies: [harness_dep, gpuscope_opencl_dep, opencl],
      kwargs: cpp_program,
    )
    test('cpp-' + name, program, kwargs: cpp_test)
  endforeach
endif

if sim_hip
  program = executable(
    'test-cpp-hip-sim',
    'hip.cpp',
    'hip_per_thread.cpp',
    dependencies: [harness_dep, on_sim_hip_dep],
    kwargs: cpp_program,
  )
  test('cpp-hip-sim', program, kwargs: cpp_test)
endif

if without_hip_programs == ''
  program = executable(
    'test-cpp-hip',
    hip_object.process('hip_launch.hip', extra_args: '-I' + meson.current_source_dir() / '../harness'),
    link_language: 'cpp',
    dependencies: [harness_dep, gpuscope_hip_dep, hip],
  )
  test('cpp-hip', program, kwargs: cpp_test)
  if without_simulated_gpu == ''
    # As in tests/behaviour.
    no_leak_check = {'LSAN_OPTIONS': 'detect_leaks=0'}
    test('cpp-hip-on-simulated-gpu', simulate, args: program, depends: simulated_gpu, env: no_leak_check, kwargs: cpp_test)
  endif
endif
