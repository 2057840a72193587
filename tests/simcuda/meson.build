# Programs link against this file, but ask the loader for libcuda.so.1. So the same binary runs on
# the real driver or, given driver/ in LD_LIBRARY_PATH, on this one.
simcuda = shared_library('simcuda',
  'capture.c',
  'core.c',
  'event.c',
  'executable.c',
  'graph.c',
  'kernels.c',
  'module.c',
  'stream.c',
  'symbols.c',
  include_directories: private_include,
  dependencies: [cuda_headers, threads],
  gnu_symbol_visibility: 'hidden',
  link_args: '-Wl,-soname,libcuda.so.1',
)
libcuda = declare_dependency(link_with: simcuda, dependencies: cuda_headers)

subdir('driver')
