library_args = strict_args + ['-D_POSIX_C_SOURCE=200809L']
library_options = {
  'version': meson.project_version(),
  'soversion': '0',
  'gnu_symbol_visibility': 'hidden',
  'install': true,
}
runtime_args = get_option('load_runtime') ? ['-DGPUSCOPE_LOAD_RUNTIME'] : []

subdir('core')
subdir('opencl')
subdir('hip')

checker = disabler()
if opencl_headers.found() and host_machine.system() == 'linux' and get_option('check').allowed()
  subdir('check')
endif

built = ['gpuscope-core']
built += gpuscope_opencl_dep.found() ? ['gpuscope-opencl'] : []
built += gpuscope_hip_dep.found() ? ['gpuscope-hip'] : []
pkgconfig.generate(name: 'gpuscope', description: 'Arenas for OpenCL and HIP resources', requires: built)
install_headers('../include/gpuscope.h')
gpuscope_dep = declare_dependency(dependencies: [gpuscope_core_dep, gpuscope_opencl_dep, gpuscope_hip_dep])
meson.override_dependency('gpuscope', gpuscope_dep)
