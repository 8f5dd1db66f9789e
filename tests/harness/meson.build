jansson = dependency('jansson', required: false)
harness_dep = declare_dependency(
  link_whole: static_library(
    'harness',
    ['harness.c', 'text.c'],
    c_args: ['-D_GNU_SOURCE'] + (jansson.found() ? ['-DHAVE_JANSSON'] : []),
    include_directories: public_includes,
    dependencies: jansson,
  ),
  include_directories: [include_directories('.'), public_includes],
  compile_args: '-D_GNU_SOURCE',
  dependencies: [jansson, threads],
)
