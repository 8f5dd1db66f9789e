project('consumer', 'c')
gpuscope = dependency('gpuscope-opencl', version: '>=0.1')
executable('program', 'main.c', dependencies: gpuscope)
