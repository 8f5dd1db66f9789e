library_args = strict_args + ['-D_POSIX_C_SOURCE=200809L']
library_options = {
  'version': meson.project_version(),
  'soversion': '0',
  'gnu_symbol_visibility': 'hidden',
  'install': true,
}
runtime_args = get_option('load_runtime') ? ['-DGPUSCOPE_LOAD_RUNTIME'] : []

# What lib/package needs to know of each library that is built:
#   dependency, description
#   defines, include_dirs      for the programs that use it
#   links, link_dirs           the runtime's libraries, which those programs call too
components = {}

subdir('core')
subdir('opencl')
subdir('hip')
subdir('package')

checker = disabler()
if opencl_headers.found() and host_machine.system() == 'linux' and get_option('check').allowed()
  subdir('check')
endif
subdir('suppressions')
