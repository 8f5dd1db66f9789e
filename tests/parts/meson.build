# These reach into the core.
test(
  'parts',
  executable(
    'test-parts',
    ['heap.c', 'lock.c', 'space.c'],
    c_args: bare_args,
    include_directories: private_includes,
    dependencies: [harness_dep, bare_core_dep],
  ),
  protocol: 'tap',
  suite: 'core',
  timeout: 300,
)
