# A project that has gpulap as a subproject. CI supplies the source file, the wrap and CUDA.
project('consumer', 'c')

executable('first_timing', 'first_timing.c', dependencies: dependency('gpulap'))
