# hip_code_command turns one .hip file into a code object. It is [] without HIP or its compiler.
#
#   custom_target(input: 'saxpy.hip', output: 'saxpy.co', command: hip_code_command)
#
# nvcc does not get HIP's headers, so a kernel file includes <hip/hip_runtime.h> only `#ifdef __HIP__`.
#
# hip_object does the same for a file with host code too, unless without_hip_programs says why not:
#
#   executable('program', hip_object.process('program.hip'), link_language: 'cpp', dependencies: hip)
hip_code_command = []
without_hip_programs = 'it needs AMD\'s HIP, hipcc and a C++ compiler'
if not gpuscope_hip_dep.found()
  subdir_done()
endif

hip_architectures = get_option('hip_arch') == '' ? [] : get_option('hip_arch').split(',')
hip_compiler_name = hip_is_nvidia ? 'nvcc' : 'hipcc'
hip_compiler_places = hip_runtime_prefix == '' ? [] : [hip_runtime_prefix / 'bin' / hip_compiler_name]
hip_compiler_places += [hip_compiler_name, (hip_is_nvidia ? '/usr/local/cuda/bin' : '/opt/rocm/bin') / hip_compiler_name]
hip_compiler = find_program(hip_compiler_places, native: true, required: false)
if not hip_compiler.found()
  subdir_done()
endif

if hip_is_nvidia
  hip_code_command = [hip_compiler, '-fatbin', '-x', 'cu']
  foreach architecture : hip_architectures
    hip_code_command += '-gencode=arch=@0@,code=@1@'.format(architecture.replace('sm_', 'compute_'), architecture)
  endforeach
  hip_code_command += hip_architectures == [] ? ['-arch=all-major'] : []
else
  gpu_lister = find_program('rocm_agent_enumerator', dirs: fs.parent(hip_compiler.full_path()), native: true, required: false)
  if hip_architectures == [] and gpu_lister.found() and not meson.is_cross_build()
    foreach agent : run_command(gpu_lister, check: false).stdout().split()
      # gfx000 is the CPU.
      if agent.startswith('gfx') and agent != 'gfx000' and agent not in hip_architectures
        hip_architectures += agent
      endif
    endforeach
  endif
  # Left to itself with no GPU, hipcc builds for gfx803. The simulated GPU is a gfx906.
  if hip_architectures == []
    hip_architectures = ['gfx906', 'gfx90a', 'gfx1030']
  elif get_option('hip_arch') == '' and 'gfx906' not in hip_architectures
    hip_architectures += 'gfx906'
  endif
  hip_targets = []
  foreach architecture : hip_architectures
    hip_targets += '--offload-arch=' + architecture
  endforeach
  hip_code_command = [hip_compiler, '--genco'] + hip_targets

  if has_cpp and hip.found() and not meson.is_cross_build()
    without_hip_programs = ''
    hip_object = generator(
      hip_compiler,
      output: '@BASENAME@.o',
      depfile: '@BASENAME@.d',
      arguments: hip_targets + cpp_warnings + (get_option('werror') ? ['-Werror'] : []) + [
        '-std=c++17', '-O2', '-fPIC', '-DGPUSCOPE_HIP', '-I' + meson.project_source_root() / 'include',
        '@EXTRA_ARGS@', '-MD', '-MF', '@DEPFILE@', '-c', '@INPUT@', '-o', '@OUTPUT@',
      ],
    )
  endif
endif
hip_code_command += ['@INPUT@', '-o', '@OUTPUT@']
