harness_dep = declare_dependency(
  link_whole: static_library('harness', ['harness.c', 'text.c'], c_args: '-D_GNU_SOURCE', include_directories: public_includes),
  include_directories: [include_directories('.'), public_includes],
  compile_args: '-D_GNU_SOURCE',
  dependencies: threads,
)
