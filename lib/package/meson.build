# The three ways to depend on the components: as a subproject, through pkg-config and through CMake.
pkgconfig = import('pkgconfig')
package_headers = meson.project_source_root() / 'include'
package_has_shared = get_option('default_library') != 'static'
package_has_static = get_option('default_library') != 'shared'
package_system_links = host_machine.system() == 'windows' ? [] : ['pthread', 'dl']

package_names = []
package_dependencies = []
cmake_components = []
foreach name, component : components
  package_names += 'gpuscope-' + name
  package_dependencies += component['dependency']
  meson.override_dependency('gpuscope-' + name, component['dependency'])
  foreach header : [name + '.h', name == 'core' ? 'macros.h' : name + '_macros.h']
    install_headers(package_headers / 'gpuscope' / header, subdir: 'gpuscope')
  endforeach

  # Flags are spelt out, because Meson would make a loader that is only opened at run time a requirement.
  package_cflags = []
  foreach define : component.get('defines', [])
    package_cflags += '-D' + define
  endforeach
  foreach directory : component.get('include_dirs', [])
    package_cflags += directory in ['', '/usr/include'] ? [] : ['-isystem' + directory]
  endforeach
  package_libs = ['-L${libdir}', '-lgpuscope-' + name]
  foreach directory : component.get('link_dirs', [])
    package_libs += directory == '' ? [] : ['-L' + directory.replace(' ', '\\ ')]
  endforeach
  foreach link : component.get('links', [])
    package_libs += '-l' + link
  endforeach
  package_static_libs = []
  foreach link : name == 'core' ? package_system_links : []
    package_static_libs += '-l' + link
  endforeach
  pkgconfig.generate(
    name: 'gpuscope-' + name,
    description: component['description'],
    # The back ends use the core's private interface.
    requires: name == 'core' ? [] : ['gpuscope-core=' + meson.project_version()],
    extra_cflags: package_cflags,
    libraries: package_libs + (package_has_shared ? [] : package_static_libs),
    libraries_private: package_static_libs,
  )

  foreach key : ['defines', 'include_dirs', 'links', 'link_dirs']
    cmake_components += '  set(@0@_@1@ "@2@")'.format(name, key, ';'.join(component.get(key, [])))
  endforeach
endforeach

gpuscope_dep = declare_dependency(dependencies: package_dependencies)
meson.override_dependency('gpuscope', gpuscope_dep)
install_headers(package_headers / 'gpuscope.h', package_headers / 'gpuscope.hpp')
pkgconfig.generate(name: 'gpuscope', description: 'Arenas for OpenCL and HIP resources', requires: package_names)

cmake_values = {
  'version': meson.project_version(),
  'soversion': library_options['soversion'],
  'pointer_size': cc.sizeof('void *'),
  'bindir': get_option('prefix') / get_option('bindir'),
  'includedir': get_option('prefix') / get_option('includedir'),
  'libdir': get_option('prefix') / get_option('libdir'),
  'has_shared': package_has_shared.to_string(),
  'has_static': package_has_static.to_string(),
  'system_links': ';'.join(package_system_links),
  'built': ';'.join(components.keys()),
  'components': '\n'.join(cmake_components),
}
foreach name : ['gpuscope-config.cmake', 'gpuscope-config-version.cmake']
  configure_file(
    input: name + '.in',
    output: name,
    configuration: cmake_values,
    install_dir: get_option('libdir') / 'cmake' / 'gpuscope',
    install_tag: 'devel',
  )
endforeach
