core_sources = files(
  'allocate.c',
  'arena.c',
  'budget.c',
  'cell.c',
  'device.c',
  'end.c',
  'error.c',
  'evict.c',
  'gate.c',
  'index.c',
  'move.c',
  'own.c',
  'pending.c',
  'pool.c',
  'queue.c',
  'record.c',
  'report.c',
  'retire.c',
  'settle.c',
  'shelf.c',
  'system.c',
  'text.c',
  'timeline.c',
  'trace.c',
  'transfer.c',
  'use.c',
  'world.c',
)
private_includes = [public_includes, include_directories('.')]
core_dependencies = [threads]
core_dependencies += host_machine.system() == 'windows' ? [] : [dependency('dl')]

core_library = library(
  'gpuscope-core',
  core_sources,
  c_args: library_args,
  include_directories: private_includes,
  dependencies: core_dependencies,
  kwargs: library_options,
)
gpuscope_core_dep = declare_dependency(link_with: core_library, include_directories: public_includes)
components += {
  'core': {'dependency': gpuscope_core_dep, 'description': 'The arenas of gpuscope'},
}
