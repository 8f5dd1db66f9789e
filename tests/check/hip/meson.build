hip_subject = executable(
  'hip-subject',
  scenario,
  files('frees.c', 'graphs.c', 'leaks.c', 'order.c', 'scratch.c', 'subject.c'),
  hip_object.process('compiled.hip', extra_args: ['-g', '-fno-optimize-sibling-calls']),
  c_args: subject_args,
  link_language: 'cpp',
  dependencies: [gpuscope_hip_dep, hip, threads, dependency('dl')],
)
hip_loader = executable('hip-loader', scenario, 'loader.c', c_args: subject_args, dependencies: dependency('dl'))
hip_plugin = shared_module('hip-plugin', 'plugin.c', c_args: subject_args, dependencies: [hip, threads])
hip_wrangler = shared_module('hip-wrangler', 'wrangler.c', dependencies: dependency('dl'))
hip_subject_code = custom_target(
  input: meson.project_source_root() / 'examples/module_api_global.hip',
  output: 'kernels.co',
  command: hip_code_command,
)

test(
  'check_hip',
  simulate,
  args: [
    [bash.full_path(), files('../hip.sh'), checker, hip_subject, hip_loader],
    [hip_plugin.full_path(), hip_wrangler.full_path(), hip_subject_code.full_path()],
  ],
  depends: [checker_layer, simulated_gpu, hip_plugin, hip_wrangler, hip_subject_code],
  kwargs: check_test + {'timeout': 600},
)

hip_overhead = executable(
  'hip-overhead',
  scenario,
  files('../frames.c', 'overhead.c', 'subject.c'),
  c_args: subject_args,
  dependencies: [hip, dependency('dl')],
)
benchmark(
  'check_hip_overhead',
  simulate,
  args: [checker, '--require-calls', hip_overhead, 'frames'],
  env: {'CODE_OBJECT': hip_subject_code.full_path()},
  depends: [simulated_gpu, hip_subject_code],
  suite: 'check',
  timeout: 300,
)
