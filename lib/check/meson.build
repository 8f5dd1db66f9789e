libunwind = dependency('libunwind', required: get_option('check'))
libdw = dependency('libdw', required: get_option('check'))
if not libunwind.found() or not libdw.found()
  subdir_done()
endif

check_args = strict_args + ['-D_GNU_SOURCE']
check_dl = dependency('dl')
layer_directory = get_option('prefix') / get_option('libdir') / 'gpuscope'

checker_layer = shared_module(
  'gpuscope-check-layer',
  files(
    'layer/callbacks.c',
    'layer/commands.c',
    'layer/extensions.c',
    'layer/history.c',
    'layer/kernels.c',
    'layer/layer.c',
    'layer/lifetimes.c',
    'layer/mappings.c',
    'layer/objects.c',
    'layer/quarantine.c',
    'layer/ranges.c',
    'layer/record.c',
    'layer/spares.c',
    'layer/stacks.c',
    'layer/state.c',
    'layer/svm.c',
    'layer/visit.c',
  ),
  c_args: check_args,
  # Drivers hold the layer's callbacks, and may call them after the loader has closed it.
  link_args: ['-Wl,-z,nodelete'],
  gnu_symbol_visibility: 'hidden',
  dependencies: [opencl_headers, threads, libunwind, check_dl],
  install: true,
  install_dir: layer_directory,
)

# The way from the installed launcher to the layer. fs.relative_to needs Meson 1.3.
launcher_parts = (get_option('prefix') / get_option('bindir')).split('/')
layer_parts = layer_directory.split('/')
common_parts = 0
foreach part : launcher_parts
  if part != layer_parts.get(common_parts, '/')
    break
  endif
  common_parts += 1
endforeach
way_to_layer = '.'
foreach position : range(common_parts, launcher_parts.length())
  way_to_layer = way_to_layer / '..'
endforeach
foreach position : range(common_parts, layer_parts.length())
  way_to_layer = way_to_layer / layer_parts[position]
endforeach

checker = executable(
  'gpuscope-check',
  files(
    'launcher/child.c',
    'launcher/environment.c',
    'launcher/findings.c',
    'launcher/main.c',
    'launcher/options.c',
    'launcher/symbols.c',
    'launcher/text.c',
    'launcher/verdict.c',
  ),
  c_args: check_args + [
    '-DCHECK_VERSION="@0@"'.format(meson.project_version()),
    '-DCHECK_LAYER_DIRECTORY="@0@"'.format(way_to_layer),
    '-DCHECK_LAYER_NAME="libgpuscope-check-layer.so"',
  ],
  link_depends: checker_layer,
  dependencies: [libdw, check_dl],
  install: true,
)
