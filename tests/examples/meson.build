bash = find_program('bash', required: false)
if not get_option('examples') or not bash.found() or meson.is_cross_build()
  subdir_done()
endif

checker_or_none = is_disabler(checker) ? 'none' : checker
example_test = {'protocol': 'tap', 'suite': 'examples', 'timeout': 600}

# --wrap does not see calls that link-time optimisation has resolved.
# gcov's runtime does not survive a failing malloc.
can_sweep = not get_option('b_lto') and not get_option('b_coverage')
failing_malloc_dep = declare_dependency(
  sources: files('failing_malloc.c'),
  link_args: '-Wl,--wrap=malloc,--wrap=calloc,--wrap=realloc,--wrap=posix_memalign,--wrap=free',
)
quick_clock_dep = declare_dependency(
  sources: files('quick_clock.c'),
  compile_args: '-D_POSIX_C_SOURCE=200809L',
  link_args: '-Wl,--wrap=clock_gettime',
)

if opencl_examples.keys().length() > 0
  # This copy is linked to the spy even where the installed library would open the loader by itself.
  spied_opencl_dep = declare_dependency(
    link_with: static_library(
      'spied-opencl',
      opencl_sources,
      c_args: bare_args,
      include_directories: private_includes,
      dependencies: opencl_headers,
    ),
    compile_args: '-DGPUSCOPE_OPENCL',
    dependencies: [bare_core_dep, opencl_spy_dep, opencl],
  )
  # The double runs no kernels, but unlike a real runtime it catches every release that comes too early.
  opencl_variants = {'spied': spied_opencl_dep}
  opencl_variants += can_sweep ? {'sim': [on_sim_opencl_dep, quick_clock_dep]} : {}
  # Under a sanitizer, hundreds of starts of a real runtime take minutes.
  opencl_variants += can_sweep and get_option('b_sanitize') == 'none' ? {'real': spied_opencl_dep} : {}
endif

foreach name, example : opencl_examples
  passes = name == 'opencl_globals' ? '2' : '1'
  is_host = name == 'opencl_plugin_host'

  foreach variant, runtime_dep : opencl_variants
    is_sweep = variant != 'spied'
    deps = is_sweep ? [runtime_dep, failing_malloc_dep] : [runtime_dep]
    if name == 'opencl_gemm'
      stand_in = declare_dependency(
        sources: files('clblast_stand_in.c'),
        compile_args: '-Wno-unused-parameter',
        dependencies: clblast.partial_dependency(compile_args: true),
      )
      deps += is_sweep ? stand_in : clblast
    endif

    if is_host
      plugin = shared_module('fir_plugin-' + variant, fir_plugin_source, name_prefix: '', dependencies: deps)
      relinked = executable(
        name + '-' + variant,
        example['source'],
        c_args: '-DPLUGIN_PATH="@0@"'.format(plugin.full_path()),
        link_depends: plugin,
        dependencies: dependency('dl'),
      )
    else
      relinked = executable(name + '-' + variant, example['source'], dependencies: deps)
    endif

    if is_sweep
      # The stand-in for CLBlast needs no kernel.
      computes = variant != 'sim' or name == 'opencl_gemm'
      test(
        '@0@_sweep_@1@'.format(name, variant),
        bash,
        args: [files('sweep.sh'), computes ? passes : '0', relinked, name == 'opencl_frame_loop' ? '2' : []],
        kwargs: example_test,
      )
    else
      test(
        name,
        bash,
        args: [
          [files('example.sh'), 'opencl', passes, example['program']],
          [checker_or_none, relinked],
          [example['source'], is_host ? fir_plugin_source : []],
        ],
        kwargs: example_test,
      )
    endif
  endforeach
endforeach

if opencl_examples.has_key('opencl_kmeans')
  kmeans_raw_spied = executable('kmeans_raw-spied', kmeans_raw_source, dependencies: [opencl_spy_dep, opencl])
  test(
    'kmeans_twins',
    bash,
    args: [files('twins.sh'), opencl_examples['opencl_kmeans']['program'], kmeans_raw, kmeans_raw_spied],
    kwargs: example_test,
  )
endif

if without_monte_carlo == ''
  test(
    'hip_monte_carlo',
    bash,
    args: [files('example.sh'), 'hip', '1', monte_carlo, 'none', 'none', monte_carlo_source],
    kwargs: example_test,
  )
  if without_simulated_gpu == ''
    test(
      'hip_monte_carlo_on_simulated_gpu',
      bash,
      args: [files('simulated_gpu.sh'), simulate.full_path(), checker_or_none, '1', 'none', monte_carlo],
      depends: simulated_gpu,
      kwargs: example_test,
    )
  endif
endif

sim_code_objects = {}
sweeps_hip = sim_hip and sim_kernel_compiler.found() and can_sweep
foreach kernels, functions : sweeps_hip ? {'module_api_global': 'copy,add_globals', 'saxpy': 'saxpy'} : {}
  code_object = custom_target(
    input: meson.project_source_root() / 'examples' / kernels + '.hip',
    output: kernels + '.sim.co',
    command: sim_kernel_command + ['-DSIM_KERNELS=' + functions],
  )
  sim_code_objects += {kernels: code_object}
endforeach

foreach name, example : hip_examples
  passes = name == 'module_api_global' ? '2' : '1'
  test(
    name,
    bash,
    args: [files('example.sh'), 'hip', passes, example['program'], 'none', 'none', example['source']],
    env: {'MISSING_COMPILER': hip_compiler.found() ? '' : hip_compiler_name},
    kwargs: example_test,
  )
  if without_simulated_gpu == ''
    leak_checked = has_lsan ? [example['program']] : []
    if can_add_lsan
      leak_checked += executable(
        name + '-lsan',
        example['source'],
        c_args: '-DCODE_OBJECT="given as an argument"',
        link_args: '-fsanitize=leak',
        dependencies: [gpuscope_hip_dep, hip],
      )
    endif
    test(
      name + '_on_simulated_gpu',
      bash,
      args: [
        [files('simulated_gpu.sh'), simulate.full_path(), checker_or_none, passes],
        [hip_code_objects[example['kernels']], example['program'], leak_checked],
      ],
      depends: simulated_gpu,
      kwargs: example_test,
    )
  endif
  if sweeps_hip
    relinked = executable(
      name + '-sim',
      example['source'],
      c_args: '-DCODE_OBJECT="given as an argument"',
      dependencies: [on_sim_hip_dep, failing_malloc_dep, quick_clock_dep],
    )
    test(
      name + '_sweep_sim',
      bash,
      args: [files('sweep.sh'), passes, relinked, sim_code_objects[example['kernels']]],
      # One of these is the longest test of all, and would start among the last.
      priority: 1,
      kwargs: example_test,
    )
  endif
endforeach
