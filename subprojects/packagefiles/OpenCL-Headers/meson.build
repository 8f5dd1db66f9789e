project('OpenCL-Headers', version: '2025.07.22', license: 'Apache-2.0', meson_version: '>=1.0.0')

meson.override_dependency(
  'OpenCL-Headers',
  declare_dependency(include_directories: include_directories('.', is_system: true)),
)

# gpuscope's installed header includes these, and the system has none.
install_subdir('CL', install_dir: get_option('includedir'), install_tag: 'devel')
