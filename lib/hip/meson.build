gpuscope_hip_dep = dependency('', required: false)
hip = dependency('', required: false)
hip_headers = hip
hip_is_nvidia = get_option('hip_platform') == 'nvidia'
if get_option('hip').disabled()
  subdir_done()
endif

hip_is_loaded = get_option('load_runtime') and not hip_is_nvidia

# Neither HIP nor CUDA installs a pkg-config file. Each one's prefix is its option, else the first usual place
# that has its header, else '' for the compiler's own paths.
toolkits = {'hip_prefix': ['hip/hip_runtime_api.h', ['HIP_PATH', 'ROCM_PATH'], ['/opt/rocm']]}
if hip_is_nvidia
  toolkits += {
    'hip_cuda_prefix': ['cuda.h', ['CUDA_PATH', 'CUDA_HOME'], ['/usr/local/cuda-12', '/usr/local/cuda']],
  }
endif
printenv = find_program('printenv', native: true, required: false)
hip_prefixes = {}
hip_include_dirs = []
foreach option, toolkit : toolkits
  prefix = get_option(option)
  if prefix == '' and printenv.found() and not meson.is_cross_build()
    foreach place : run_command(printenv, toolkit[1], check: false).stdout().split('\n') + toolkit[2]
      if fs.is_absolute(place) and fs.is_file(place / 'include' / toolkit[0])
        prefix = place
        break
      endif
    endforeach
  endif
  hip_prefixes += {option: prefix}
  # -isystem /usr/include would break the #include_next of the C++ library.
  hip_include_dirs += prefix == '' or prefix / 'include' == '/usr/include' ? [] : [prefix / 'include']
endforeach

hip_platform_define = hip_is_nvidia ? '__HIP_PLATFORM_NVIDIA__' : '__HIP_PLATFORM_AMD__'
hip_args = ['-D' + hip_platform_define]
foreach directory : hip_include_dirs
  hip_args += '-isystem' + directory
endforeach
if not cc.check_header('hip/hip_runtime_api.h', args: hip_args, required: get_option('hip'))
  subdir_done()
endif

hip_runtime_prefix = hip_prefixes[hip_is_nvidia ? 'hip_cuda_prefix' : 'hip_prefix']
hip_library_dirs = []
foreach name : hip_runtime_prefix == '' ? [] : ['lib64', 'lib']
  hip_library_dirs += fs.is_dir(hip_runtime_prefix / name) ? [hip_runtime_prefix / name] : []
endforeach
hip_links = [hip_is_nvidia ? 'cudart' : 'amdhip64']
if hip_is_nvidia and not cc.find_library('cudart', dirs: hip_library_dirs, required: false).found()
  hip_links = ['cudart_static', 'dl', 'rt', 'pthread']
endif
hip_libraries = []
foreach name : hip_links
  hip_libraries += cc.find_library(name, dirs: hip_library_dirs, required: hip_is_loaded ? false : get_option('hip'))
endforeach
if not hip_is_loaded and not hip_libraries[0].found()
  subdir_done()
endif

# Plain flags, since find_library would put the driver's stub on the run-time path.
hip_link_args = []
hip_stub_dirs = []
if hip_is_nvidia
  foreach directory : hip_library_dirs
    hip_stub_dirs += directory / 'stubs'
    hip_link_args += '-L' + directory / 'stubs'
  endforeach
  hip_links += 'cuda'
  hip_link_args += '-lcuda'
endif

hip_headers = declare_dependency(compile_args: hip_args)
if hip_libraries[0].found()
  hip = declare_dependency(compile_args: hip_args, link_args: hip_link_args, dependencies: hip_libraries)
endif

hip_sources = files(
  'backend.c',
  'capture.c',
  'context.c',
  'custom.c',
  'graph.c',
  'memory.c',
  'module.c',
  'own.c',
  'stream.c',
  'texture.c',
  'visit.c',
)
hip_sources += hip_is_nvidia ? [] : files('code_object.c')
# AMD deprecates the context calls, and has no other way to get a hipCtx_t.
hip_source_args = ['-Wno-deprecated-declarations']
if not cc.has_header_symbol('hip/hip_runtime_api.h', 'hipCreateSurfaceObject', args: hip_args)
  hip_source_args += '-DGPUSCOPE_CXX_SURFACES'
endif
hip_runtime = hip_is_loaded ? hip_headers : hip

recipes += {
  'hip': {
    'sources': hip_sources + (hip_is_loaded ? files('driver.c') : []),
    'c_args': library_args + hip_source_args + (hip_is_loaded ? runtime_args : []),
    'dependencies': [hip_runtime, threads],
  },
}
hip_library = build_target(
  'gpuscope-hip',
  target_type: library_type,
  # Keeps a static CUDA runtime out of the exports.
  link_args: cc.get_supported_link_arguments('-Wl,--exclude-libs,libcudart_static.a'),
  include_directories: private_includes,
  link_with: core_library,
  kwargs: library_options + recipes['hip'],
)
gpuscope_hip_dep = declare_dependency(
  link_with: hip_library,
  compile_args: '-DGPUSCOPE_HIP',
  dependencies: [gpuscope_core_dep, hip_runtime],
)
components += {
  'hip': {
    'dependency': gpuscope_hip_dep,
    'description': 'The HIP back end of gpuscope',
    'defines': ['GPUSCOPE_HIP', hip_platform_define],
    'include_dirs': hip_include_dirs,
    'links': hip_is_loaded ? [] : hip_links,
    'link_dirs': hip_is_loaded ? [] : hip_library_dirs + hip_stub_dirs,
  },
}
