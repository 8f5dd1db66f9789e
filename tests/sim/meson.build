# Doubles of the OpenCL and HIP runtimes over one engine of simulated devices; see sim.h. A program links
# sim_opencl_dep or sim_hip_dep, or both, instead of the real library.

sim_options = {
  'c_args': ['-D_GNU_SOURCE'],
  # The leak check and the exit of a thread call into these libraries, even after a dlclose.
  'link_args': ['-Wl,-z,nodelete'],
}

sim_engine = shared_library(
  'sim-engine',
  'engine/command.c',
  'engine/containers.c',
  'engine/control.c',
  'engine/object.c',
  'engine/progress.c',
  'engine/storage.c',
  'engine/use.c',
  dependencies: [spy_dep, threads],
  kwargs: sim_options,
)
sim_engine_dep = declare_dependency(
  link_with: sim_engine,
  include_directories: include_directories('.'),
  dependencies: [spy_dep, threads],
)

sim_hip_dep = dependency('', required: false)
if sim_hip
  sim_hip_library = shared_library(
    'sim-hip',
    'hip/capture.c',
    'hip/code.c',
    'hip/device.c',
    'hip/event.c',
    'hip/graph.c',
    'hip/memory.c',
    'hip/module.c',
    'hip/stream.c',
    'hip/texture.c',
    'hip/transfer.c',
    dependencies: [sim_engine_dep, hip_headers, meson.get_compiler('c').find_library('dl', required: false)],
    kwargs: sim_options + {'c_args': ['-D_GNU_SOURCE'] + hip_source_args},
  )
  sim_hip_dep = declare_dependency(link_with: sim_hip_library, dependencies: [sim_engine_dep, hip_headers])
endif

# Turns a HIP kernel file into a code object that the double loads and really runs. SIM_KERNELS lists the
# file's extern "C" __global__ functions, separated by commas; __device__ globals need no listing.
#
#   if sim_kernel_compiler.found()
#     custom_target(input: 'saxpy.hip', output: 'saxpy.sim.co',
#                   command: sim_kernel_command + ['-DSIM_KERNELS=saxpy,fill'])
#   endif
#
# The project's flags are left out on purpose: the double copies the globals as plain bytes, which a
# sanitizer's padding would forbid.
sim_kernel_compiler = find_program('g++', 'c++', 'clang++', required: false)
sim_kernel_command = [
  ['sh', files('kernel/compile'), '@OUTPUT@', sim_kernel_compiler],
  ['-std=c++17', '-O2', '-shared', '-fPIC', '-fno-exceptions', '-Wl,--as-needed', '-Wl,-Bsymbolic'],
  ['-I', meson.current_source_dir() / 'kernel'],
  ['-include', 'hip/hip_runtime.h', '-include', '@INPUT@', files('kernel/table.cpp')],
]

sim_opencl_dep = dependency('', required: false)
if sim_opencl
  sim_opencl_library = shared_library(
    'sim-opencl',
    'opencl/context.c',
    'opencl/device.c',
    'opencl/event.c',
    'opencl/image.c',
    'opencl/kernel.c',
    'opencl/memory.c',
    'opencl/program.c',
    'opencl/queue.c',
    'opencl/transfer.c',
    dependencies: [sim_engine_dep, opencl_headers],
    kwargs: sim_options,
  )
  sim_opencl_dep = declare_dependency(
    link_with: sim_opencl_library,
    dependencies: [sim_engine_dep, opencl_headers],
  )
endif

if sim_opencl and sim_hip and sim_kernel_compiler.found()
  test(
    'sim-selftest',
    executable('sim-selftest', 'selftest.c', c_args: '-D_GNU_SOURCE', dependencies: [sim_opencl_dep, sim_hip_dep]),
    args: custom_target(
      input: 'selftest.hip',
      output: 'selftest.sim.co',
      command: sim_kernel_command + ['-DSIM_KERNELS=add,nothing'],
    ),
    timeout: 300,
  )
endif
