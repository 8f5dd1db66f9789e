# A static library hides all of its names. Otherwise the copies in two shared libraries would call each other.
static_args = ['-DGPUSCOPE_STATIC_BUILD_']
library_type = get_option('default_library') == 'static' ? 'static_library' : 'shared_library'
library_args = strict_args + ['-D_POSIX_C_SOURCE=200809L'] + (library_type == 'static_library' ? static_args : [])
library_options = {
  'version': meson.project_version(),
  # Before 1.0, the macros of a new minor version may expand to other calls.
  'soversion': '0.' + meson.project_version().split('.')[1],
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
# The sources, c_args and dependencies of each library, apart from the core that it links.
recipes = {'core': {'sources': core_sources, 'c_args': library_args, 'dependencies': core_dependencies}}
subdir('opencl')
subdir('hip')
subdir('package')

# both_libraries() would make the static libraries from the objects of the shared ones.
static_libraries = {}
foreach name, recipe : get_option('default_library') == 'both' ? recipes : {}
  static_libraries += {
    name: build_target(
      'gpuscope-' + name,
      target_type: 'static_library',
      include_directories: private_includes,
      kwargs: library_options + recipe + {'c_args': recipe['c_args'] + static_args},
    ),
  }
endforeach

checker = disabler()
if host_machine.system() == 'linux' and get_option('check').allowed()
  subdir('check')
endif
subdir('suppressions')
