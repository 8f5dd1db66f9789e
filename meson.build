project(
  'gpuscope',
  'c',
  version: '0.1.0',
  license: 'MIT',
  meson_version: '>=1.0.0',
  default_options: ['c_std=c11', 'buildtype=debugoptimized', 'warning_level=2', 'default_library=both'],
)

cc = meson.get_compiler('c')
fs = import('fs')
pkgconfig = import('pkgconfig')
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
if get_option('examples')
  subdir('examples')
endif
if get_option('tests')
  subdir('tests')
endif
