if host_machine.system() != 'linux' or not bash.found()
  subdir_done()
endif

sanitizer = get_option('b_sanitize')
library_form = get_option('default_library')
# With load_runtime the library goes around a spy or a double that is linked before the driver.
can_interpose = not get_option('load_runtime')

apis = {}
if gpuscope_opencl_dep.found()
  apis += {
    'opencl': {
      'library': opencl_library,
      'dependency': gpuscope_opencl_dep,
      'headers': opencl_headers,
      'sources': [],
      'args': [],
      'real': opencl,
      'sim': sim_opencl_dep,
      'sim_library': sim_opencl_library,
      'on_sim': on_sim_opencl_dep,
      'disguise': 'libpocl.so.2',
    },
  }
endif
if sim_hip and sim_kernel_compiler.found()
  code_object = custom_target(
    input: 'mark.hip',
    output: 'mark.sim.co',
    command: sim_kernel_command + ['-DSIM_KERNELS=mark'],
  )
  apis += {
    'hip': {
      'library': hip_library,
      'dependency': gpuscope_hip_dep,
      'headers': hip_headers,
      'sources': [code_object],
      'args': ['-DCODE_OBJECT="@0@"'.format(code_object.full_path())],
      'real': hip,
      'sim': sim_hip_dep,
      'sim_library': sim_hip_library,
      'on_sim': on_sim_hip_dep,
      'disguise': 'libamdhip64.so.0',
    },
  }
endif

process_args = ['-D_GNU_SOURCE', '-DSANITIZED=@0@'.format(sanitizer == 'none' ? 0 : 1)]
plugin_host = executable(
  'unload',
  'unload.c',
  'child.c',
  c_args: process_args,
  # The runner needs a core. This copy is private to the host, so the plugin's own is the one in use.
  dependencies: [harness_dep, bare_core_dep, dependency('dl')],
)

site_plugin = shared_module('site-plugin', 'site_plugin.c', include_directories: public_includes)
# Blocks in malloc's per-thread cache count as in use.
no_malloc_cache = {'GLIBC_TUNABLES': 'glibc.malloc.tcache_count=0'}
test(
  'reports',
  executable(
    'reports',
    'reports.c',
    'child.c',
    '../stress/heap.c',
    include_directories: '../stress',
    link_args: '-Wl,--wrap=malloc,--wrap=calloc,--wrap=realloc,--wrap=posix_memalign,--wrap=free',
    c_args: process_args + ['-DSITE_PLUGIN="@0@"'.format(site_plugin.full_path())],
    dependencies: [harness_dep, bare_core_dep, dependency('dl')],
    export_dynamic: true,
  ),
  depends: site_plugin,
  env: no_malloc_cache,
  protocol: 'tap',
  suite: 'process',
  timeout: 300,
)

hooked_core = static_library(
  'hooked-core',
  core_sources,
  c_args: bare_args + ['-include', meson.current_source_dir() / 'lock_hook.h', '-O0'],
  include_directories: private_includes,
  build_by_default: false,
)

foreach api, facts : apis
  support = static_library(
    'support-' + api,
    ['child.c', 'inherited.c', 'trace_file.c', 'tripwire.c', 'workload.c'],
    [f'inherited_@api@.c', f'runtime_@api@.c', facts['sources']],
    c_args: process_args + facts['args'],
    include_directories: public_includes,
    dependencies: [facts['headers'], spy_dep.partial_dependency(includes: true)],
    override_options: 'b_lto=false',
    pic: true,
  )

  foreach on_double : [false, true]
    name = on_double ? 'sim-' + api : api
    driver = facts[on_double ? 'sim' : 'real']
    library = on_double and not can_interpose ? facts['on_sim'] : facts['dependency']
    program = {'c_args': process_args + ['-DON_DOUBLE=@0@'.format(on_double ? 1 : 0)], 'link_with': support}
    # tests/runtimes runs the second suite on each OpenCL runtime.
    tap = {'protocol': 'tap', 'timeout': 300, 'suite': name == 'opencl' ? ['process', 'process-opencl'] : 'process'}

    subject = executable('subject-' + name, 'subject.c', dependencies: [driver, library, threads], kwargs: program)
    lsan_subjects = has_lsan ? [subject] : []
    if can_add_lsan and not on_double
      lsan_subjects += executable(
        'lsan-subject-' + name,
        'subject.c',
        link_args: '-fsanitize=leak',
        dependencies: [driver, library, threads],
        kwargs: program,
      )
    endif
    programs = [subject, lsan_subjects, plugin_host]
    test(
      'leaks-' + name,
      bash,
      args: [files('leaks.sh'), subject],
      depends: lsan_subjects,
      env: {
        'SUPPRESSIONS': meson.project_source_root() / 'lib/suppressions',
        'SANITIZER': sanitizer,
        'SHARED': (library_form != 'static' and (can_interpose or not on_double)).to_string(),
        'LSAN_SUBJECT': lsan_subjects.length() > 0 ? lsan_subjects[0].full_path() : '',
        'DOUBLE': on_double ? facts['sim_library'].full_path() : '',
        'DISGUISE': facts['disguise'],
      },
      kwargs: tap,
    )
    # The rest needs a device.
    if name == 'hip'
      continue
    endif

    # The tripwire takes the place of a function in the spy's library.
    wired = program + {'export_dynamic': true}
    if on_double or can_interpose
      spied = [on_double ? driver : opencl_spy_dep, library, harness_dep]
      foreach topic : ['exit', 'fork']
        runner = executable(f'@topic@-@name@', topic + '.c', dependencies: spied, kwargs: wired)
        test(f'@topic@-@name@', runner, kwargs: tap)
        programs += runner
      endforeach
    endif
    if on_double
      under_lock = executable(
        'fork-under-lock-' + name,
        'fork_under_lock.c',
        link_args: '-Wl,--wrap=fflush',
        link_whole: hooked_core,
        dependencies: [facts['on_sim'], harness_dep],
        kwargs: wired,
      )
      test('fork-under-lock-' + name, under_lock, kwargs: tap)
    endif

    linkages = {(library_form == 'static' ? 'static' : 'dynamic'): library}
    if on_double and not can_interpose
      linkages = {'static': library}
    elif library_form == 'both'
      archives = [static_libraries[api], static_libraries['core']]
      linkages += {'static': declare_dependency(link_with: archives, include_directories: public_includes)}
    endif
        # gcov's symbols keep an instrumented library loaded.
    foreach linkage, linked : get_option('b_coverage') ? {} : linkages
      plugin = shared_module(f'@linkage@-plugin-@name@', 'plugin.c', dependencies: [driver, linked], kwargs: program)
      env = no_malloc_cache + {'PLUGIN': plugin.full_path()}
      test(f'unload-@linkage@-@name@', plugin_host, depends: plugin, env: env, kwargs: tap)
      programs += plugin
    endforeach
    if name == 'opencl'
      alias_target('process-opencl', programs)
    endif
  endforeach
endforeach
