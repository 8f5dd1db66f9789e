project(
  'gpuscope',
  'c',
  version: '0.2.0',
  license: 'MIT',
  meson_version: '>=1.0.0',
  default_options: ['c_std=c11', 'warning_level=2'] + (
    meson.is_subproject() ? ['tests=false', 'examples=false', 'check=disabled']
                          : ['buildtype=debugoptimized', 'default_library=both']
  ),
)

cc = meson.get_compiler('c')
fs = import('fs')
threads = dependency('threads')
public_includes = include_directories('include')

strict_args = cc.get_supported_arguments(
  '-Wpedantic',
  '-Wconversion',
  '-Wshadow',
  '-Wstrict-prototypes',
  '-Wmissing-prototypes',
  '-Wcast-qual',
)

subdir('lib')

# The library has no C++. An example and some tests do.
has_cpp = (get_option('examples') or get_option('tests')) and add_languages('cpp', native: false, required: false)
cpp_warnings = ['-Wall', '-Wextra', '-Wpedantic', '-Wconversion', '-Wshadow']
if has_cpp
  cxx = meson.get_compiler('cpp')
endif

# Tests use it too, so it does not depend on the option.
subdir('examples/hip_code')

# The examples and tests call the runtimes themselves, so they need them even under load_runtime.
has_runtimes = opencl.found() == gpuscope_opencl_dep.found() and hip.found() == gpuscope_hip_dep.found()
with_examples = get_option('examples') and has_runtimes
with_tests = get_option('tests') and has_runtimes
if with_examples or with_tests
  subdir('tests/gpu')
endif
if with_examples
  subdir('examples')
endif
if with_tests
  subdir('tests')
endif

summary(
  {
    'OpenCL': gpuscope_opencl_dep.found(),
    'HIP': gpuscope_hip_dep.found(),
    'gpuscope-check': not is_disabler(checker),
    'examples': with_examples,
    'tests': with_tests,
  },
  bool_yn: true,
)
