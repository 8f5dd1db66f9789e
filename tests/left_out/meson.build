# Whatever the other folders leave out of this build shows as a skipped test, with the reason.
# A new condition around a test needs a row here.

# Each of these is a list of the reasons that hold.
no_opencl = get_option('opencl').disabled() ? ['OpenCL is turned off'] : []
no_opencl += gpuscope_opencl_dep.found() ? [] : ['no OpenCL headers or loader']
no_hip = get_option('hip').disabled() ? ['HIP is turned off'] : []
no_hip += gpuscope_hip_dep.found() ? [] : ['no HIP headers or runtime']
no_hip_compiler = no_hip + (hip_code_command.length() > 0 ? [] : ['no compiler for HIP kernels'])
no_hip_double = no_hip + (hip_is_nvidia ? ['the HIP double needs AMD\'s platform'] : [])
no_hip_double += sim_kernel_compiler.found() ? [] : ['no C++ compiler for the HIP double\'s kernels']
no_simulated_gpu = without_simulated_gpu == '' ? [] : ['no simulated GPU: ' + without_simulated_gpu]
no_amd_opencl = has_amd_opencl ? [] : ['AMD\'s OpenCL (rocm-opencl-icd) is not installed']
no_scripts = bash.found() ? [] : ['no bash']
not_native = meson.is_cross_build() ? ['this is a cross build'] : []
not_linux = host_machine.system() == 'linux' ? [] : ['it needs Linux']
no_examples = (get_option('examples') ? [] : ['the examples are turned off']) + no_scripts + not_native
no_clblast = get_variable('opencl_examples', {}).has_key('opencl_gemm') ? [] : ['no CLBlast']
no_cpp = has_cpp ? [] : ['no C++ compiler']
no_cpp20 = no_cpp + (has_cpp20 ? [] : ['the C++ compiler lacks C++20'])
no_opencl_hpp = has_opencl_hpp ? [] : ['no CL/opencl.hpp']
no_hip_programs = without_hip_programs == '' ? [] : [without_hip_programs]
no_monte_carlo = get_variable('without_monte_carlo', '') == '' ? [] : [without_monte_carlo]
no_checker = get_option('check').disabled() ? ['gpuscope-check is turned off'] : []
no_checker += not_linux + (is_disabler(checker) ? ['no libunwind, libdw or glibc'] : [])
no_mallinfo = not_linux + (cc.has_header_symbol('malloc.h', 'mallinfo2') ? [] : ['no mallinfo2'])
with_loading = get_option('load_runtime') ? ['with load_runtime, nothing can come before the driver'] : []
with_coverage = get_option('b_coverage') ? ['this build measures coverage'] : []
with_lto = get_option('b_lto') ? ['link-time optimisation hides calls of malloc'] : []
with_sanitizer = get_option('b_sanitize') == 'none' ? [] : ['it is too slow under a sanitizer']
only_static = get_option('default_library') == 'static' ? ['no shared libraries'] : []

foreach row : [
  ['harness', 'runners', no_scripts + not_native],
  ['sim', 'sim-selftest', no_opencl + no_hip_double],
  ['sim', 'simulated-gpu', no_simulated_gpu + no_scripts],
  ['behaviour', 'opencl', no_opencl],
  ['behaviour', 'opencl-on-simulated-gpu', no_opencl + no_simulated_gpu + no_amd_opencl],
  ['behaviour', 'opencl-sim', no_opencl],
  ['behaviour', 'hip-no-device', no_hip],
  ['behaviour', 'hip', no_hip_compiler],
  ['behaviour', 'hip-on-simulated-gpu', no_hip_compiler + no_simulated_gpu],
  ['behaviour', 'hip-sim', no_hip_double],
  ['cpp', 'cpp', no_cpp20],
  ['cpp', 'cpp-opencl', no_cpp20 + no_opencl],
  ['cpp', 'cpp-opencl-sim', no_cpp20 + no_opencl],
  ['cpp', 'cpp-opencl-hpp', no_cpp20 + no_opencl + no_opencl_hpp],
  ['cpp', 'cpp-hip-sim', no_cpp20 + no_hip_double],
  ['cpp', 'cpp-hip', no_cpp20 + no_hip_programs],
  ['cpp', 'cpp-hip-on-simulated-gpu', no_cpp20 + no_hip_programs + no_simulated_gpu],
  ['stress', 'stress', no_opencl],
  ['stress', 'stress-slabs', no_opencl],
  ['process', 'process-opencl', not_linux + no_scripts + no_opencl],
  ['process', 'process-hip', not_linux + no_scripts + no_hip_double],
  ['process', 'exit-and-fork-opencl', with_loading],
  ['process', 'unload', with_coverage],
  ['examples', 'opencl-examples', no_examples + no_opencl],
  ['examples', 'opencl_gemm', no_examples + no_opencl + no_clblast],
  ['examples', 'hip-examples', no_examples + no_hip],
  ['examples', 'hip-examples-on-simulated-gpu', no_examples + no_simulated_gpu],
  ['examples', 'hip_monte_carlo', no_examples + no_monte_carlo],
  ['examples', 'opencl-sweeps-sim', no_examples + no_opencl + with_lto + with_coverage],
  ['examples', 'opencl-sweeps-real', no_examples + no_opencl + with_lto + with_coverage + with_sanitizer],
  ['examples', 'hip-sweeps-sim', no_examples + no_hip_double + with_lto + with_coverage],
  ['check', 'check-opencl', no_checker + no_scripts + no_opencl],
  ['check', 'check-hip', no_checker + no_scripts + no_hip_programs + no_simulated_gpu],
  ['bench', 'bench-core', no_mallinfo],
  ['bench', 'bench-opencl', no_mallinfo + no_opencl + with_loading + only_static],
  ['bench', 'bench-files', no_mallinfo],
  ['bench', 'bench-pools-opencl', no_mallinfo + no_opencl],
  ['bench', 'bench-pools-opencl-double', no_mallinfo + no_opencl + with_loading + only_static],
  ['bench', 'bench-pools-hip-double', no_mallinfo + no_hip_double + with_loading + only_static],
  ['bench', 'bench-hip', no_mallinfo + no_hip_double + with_loading + only_static],
]
  if row[2].length() > 0
    test(row[1], python, args: [skip, row[2][0]], protocol: 'tap', suite: row[0])
  endif
endforeach
