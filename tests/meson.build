subdir('simcuda')

# `meson test` runs on the simulated driver, and `meson test --setup gpu` on the machine's own.
simulated = environment()
simulated.prepend('LD_LIBRARY_PATH', simcuda_folder)
add_test_setup('simulated', env: simulated, is_default: true)
add_test_setup('gpu', timeout_multiplier: 4)

host_include = [public_include, private_include, include_directories('.', '../tools')]
host = declare_dependency(
  link_with: static_library('host', 'support/gpu.c',
    include_directories: host_include,
    dependencies: cuda_headers,
  ),
  include_directories: host_include,
  dependencies: [libcuda, threads, libm],
)
fixture = declare_dependency(
  link_with: static_library('fixture', 'support/test.c',
    dependencies: [host, cmocka],
  ),
  dependencies: [host, cmocka],
)

suites = {
  'core': ['driver', 'ending', 'event', 'guest', 'per_thread', 'timer'],
  'queue': ['loops', 'model', 'spans', 'threads'],
  'graph': ['capture', 'nodes', 'replay'],
  'measure': ['measure', 'statistics'],
  'report': ['summary', 'timeline', 'trace', 'week'],
  'faults': ['arguments', 'injection'],
}
# The libraries' own code, linked in so that a test can reach inside or wrap their allocations.
innards = declare_dependency(
  link_with: static_library('innards', gpulap_sources, report_sources,
    c_args: version_define,
    include_directories: [public_include, private_include],
    dependencies: [cuda_headers, jansson],
  ),
  dependencies: libdl,
)
wrapped = declare_dependency(
  link_args: '-Wl,--wrap=malloc,--wrap=calloc,--wrap=realloc,--wrap=tsearch,--wrap=open_memstream',
)
needs = {'loops': [libuv, glib], 'injection': wrapped}
sees_innards = ['statistics', 'injection']
also_on_cuda_12_0 = ['timer', 'ending', 'spans', 'capture', 'nodes', 'measure']

foreach suite, names : suites
  foreach name : names
    program = executable(f'test-@suite@-@name@', f'@suite@/test_@name@.c',
      dependencies: [fixture, name in sees_innards ? innards : report_dep, jansson,
        needs.get(name, [])],
      export_dynamic: name == 'week',
    )
    test(name, program, suite: suite, depends: simcuda_driver, timeout: 120)
    if name in also_on_cuda_12_0
      test(f'@name@ on CUDA 12.0', program, suite: suite, env: {'SIMCUDA_VERSION': '12000'},
        depends: simcuda_driver, timeout: 120)
    endif
  endforeach
endforeach
