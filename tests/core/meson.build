test(
  'core',
  executable(
    'test-core',
    ['custom.c', 'errors.c', 'ownership.c', 'reports.c', 'stale.c', 'steps.c', 'tree.c'],
    dependencies: [harness_dep, gpuscope_core_dep],
  ),
  protocol: 'tap',
  suite: 'core',
  timeout: 300,
)
