libunwind = dependency('libunwind', required: get_option('check'))
libdw = dependency('libdw', required: get_option('check'))
has_glibc = get_option('check').require(
  cc.has_header_symbol('search.h', 'twalk_r', args: '-D_GNU_SOURCE'),
  error_message: 'gpuscope-check needs glibc 2.30 or later',
).allowed()
if not libunwind.found() or not libdw.found() or not has_glibc
  subdir_done()
endif

check_args = strict_args + [
  '-D_GNU_SOURCE',
  '-DCHECK_LAYER_NAME="libgpuscope-check-layer.so"',
  '-DCHECK_PRELOAD_NAME="libgpuscope-check-preload.so"',
]
check_dl = dependency('dl')
layer_directory = get_option('prefix') / get_option('libdir') / 'gpuscope'
check_library_options = {
  'gnu_symbol_visibility': 'hidden',
  'install': true,
  'install_dir': layer_directory,
}
# Other models may allocate, and these libraries are called from free().
tls_args = ['-ftls-model=initial-exec']

checker_preload = shared_library(
  'gpuscope-check-preload',
  files('preload/heap.c', 'preload/hip.c', 'preload/hook.c', 'preload/linker.c'),
  c_args: check_args + tls_args,
  link_args: ['-Wl,-Bsymbolic-functions', '-Wl,--version-script=' + meson.current_source_dir() / 'preload/hip.map'],
  link_depends: 'preload/hip.map',
  dependencies: check_dl,
  # It is loaded into any program, and its dlsym needs a tail call.
  override_options: ['optimization=2', 'b_sanitize=none', 'b_coverage=false', 'b_lto=false'],
  kwargs: check_library_options,
)

checker_sources = files(
  'engine/commands.c',
  'engine/escapes.c',
  'engine/history.c',
  'engine/host.c',
  'engine/objects.c',
  'engine/quarantine.c',
  'engine/ranges.c',
  'engine/record.c',
  'engine/scratch.c',
  'engine/spares.c',
  'engine/stacks.c',
  'engine/state.c',
  'engine/visit.c',
  'hip/addresses.c',
  'hip/callbacks.c',
  'hip/creations.c',
  'hip/details.c',
  'hip/fill.c',
  'hip/functions.c',
  'hip/graphs.c',
  'hip/message_pack.c',
  'hip/metadata.c',
  'hip/passage.c',
  'hip/releases.c',
  'hip/runtime.c',
  'hip/streams.c',
  'hip/uses.c',
  'hip/wrappers.c',
  'hooks.c',
)
checker_opencl_sources = files(
  'opencl/callbacks.c',
  'opencl/driver.c',
  'opencl/extensions.c',
  'opencl/fill.c',
  'opencl/kernels.c',
  'opencl/layer.c',
  'opencl/lifetimes.c',
  'opencl/mappings.c',
  'opencl/memory.c',
  'opencl/order.c',
  'opencl/passage.c',
  'opencl/setters.c',
  'opencl/svm.c',
)

# Each call clears a few hundred bytes, for which gcc would choose an instruction that is slow to start.
clearing_args = cc.get_supported_arguments('-mmemset-strategy=vector_loop:512:noalign,libcall:-1:noalign')

checker_layer = shared_module(
  'gpuscope-check-layer',
  checker_sources + (opencl_headers.found() ? checker_opencl_sources : []),
  c_args: check_args + tls_args + clearing_args + (opencl_headers.found() ? ['-DCHECK_OPENCL'] : []),
  # Drivers hold its callbacks, and may call them after the loader has closed it.
  link_args: ['-Wl,-z,nodelete'],
  link_with: checker_preload,
  install_rpath: '$ORIGIN',
  dependencies: [opencl_headers, threads, libunwind, check_dl],
  kwargs: check_library_options,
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
  ],
  link_depends: checker_layer,
  dependencies: [libdw, check_dl],
  install: true,
)
