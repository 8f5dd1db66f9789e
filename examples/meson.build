# Each of these maps a name to what tests/examples needs to run the example, and to link it anew.
opencl_examples = {}
hip_examples = {}

if gpuscope_opencl_dep.found() and opencl.found()
  # With load_runtime, gpuscope links no runtime, but the examples call it themselves.
  opencl_example_deps = [gpuscope_opencl_dep, opencl]
  clblast = dependency('clblast', required: false)

  names = ['opencl_globals', 'opencl_frame_loop', 'opencl_convolution', 'opencl_svm_tree', 'opencl_kmeans']
  foreach name : names + (clblast.found() ? ['opencl_gemm'] : [])
    source = files(name + '.c') + (name == 'opencl_kmeans' ? files('kmeans.c') : [])
    program = executable(
      name,
      source,
      c_args: strict_args,
      dependencies: opencl_example_deps + (name == 'opencl_gemm' ? [clblast] : []),
    )
    opencl_examples += {name: {'program': program, 'source': source}}
  endforeach

  kmeans_raw_source = files('kmeans_raw.c', 'kmeans.c')
  kmeans_raw = executable('kmeans_raw', kmeans_raw_source, c_args: strict_args, dependencies: opencl)

  if host_machine.system() != 'windows'
    fir_plugin_source = files('fir_plugin.c')
    fir_plugin = shared_module(
      'fir_plugin',
      fir_plugin_source,
      name_prefix: '',
      c_args: strict_args,
      dependencies: opencl_example_deps,
    )
    source = files('opencl_plugin_host.c')
    program = executable(
      'opencl_plugin_host',
      source,
      c_args: strict_args + '-DPLUGIN_PATH="@0@"'.format(fir_plugin.full_path()),
      link_depends: fir_plugin,
      dependencies: dependency('dl'),
    )
    opencl_examples += {'opencl_plugin_host': {'program': program, 'source': source}}
  endif
endif

if gpuscope_hip_dep.found() and hip.found()
  hip_code_objects = {}
  if hip_code_command.length() == 0
    warning('Without @0@, the HIP examples need a code object as their argument'.format(hip_compiler_name))
  endif
  foreach kernels : hip_code_command.length() == 0 ? [] : ['module_api_global', 'saxpy']
    code_object = custom_target(input: kernels + '.hip', output: kernels + '.co', command: hip_code_command)
    hip_code_objects += {kernels: code_object}
  endforeach

  foreach name : ['module_api_global', 'hip_module_api', 'hip_streams', 'hip_graph']
    kernels = name == 'module_api_global' ? name : 'saxpy'
    source = files(name + '.c')
    program = executable(
      name,
      source,
      c_args: strict_args + '-DCODE_OBJECT="@0@.co"'.format(meson.current_build_dir() / kernels),
      link_depends: hip_code_objects.get(kernels, []),
      dependencies: [gpuscope_hip_dep, hip],
    )
    hip_examples += {name: {'program': program, 'source': source, 'kernels': kernels}}
  endforeach
endif

# This one has its kernels in the program, so hipcc compiles all of it.
without_monte_carlo = without_hip_programs
if without_monte_carlo == ''
  rocrand = cc.find_library('rocrand', dirs: hip_library_dirs, required: false)
  if not (rocrand.found() and cxx.has_header('rocprim/rocprim_version.hpp', args: hip_args))
    without_monte_carlo = 'no rocRAND or rocPRIM'
  endif
endif
if without_monte_carlo == ''
  monte_carlo_source = files('hip_monte_carlo.hip')
  monte_carlo = executable(
    'hip_monte_carlo',
    hip_object.process(monte_carlo_source),
    link_language: 'cpp',
    dependencies: [gpuscope_hip_dep, hip, rocrand],
  )
endif
