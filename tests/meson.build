# `meson test` runs on the simulated driver. With `--setup batching` that holds work back as the
# drivers of Windows and WSL2 do, and with `--setup gpu` the driver is the machine's own.
simulated = environment()
simulated.prepend('LD_LIBRARY_PATH', simcuda_folder)
add_test_setup('simulated', env: simulated, is_default: true)
batching = environment({'SIMCUDA_BATCHING': '1'})
batching.prepend('LD_LIBRARY_PATH', simcuda_folder)
add_test_setup('batching', env: batching)
add_test_setup('gpu', timeout_multiplier: 4)

suites = {
  'core': ['destroying', 'driver', 'ending', 'event', 'guest', 'per_thread', 'timer'],
  'queue': ['batching', 'flags', 'loops', 'model', 'recovery', 'spans', 'threads', 'waking'],
  'graph': ['calibration', 'capture', 'concurrency', 'launches', 'lifetime', 'nesting', 'nodes',
    'replay', 'stamps'],
  'measure': ['conditions', 'interleaved', 'measure', 'ranking', 'statistics'],
  'report': ['collector', 'perfetto', 'recorder', 'summary', 'timeline', 'trace', 'tree', 'week'],
  'faults': ['arguments', 'injection'],
  'command': ['command', 'request'],
  'embed': ['examples'],
  system: is_windows ? ['windows'] : ['loops', 'processes'],
}
wrapped = declare_dependency(
  link_args: '-Wl,--wrap=malloc,--wrap=calloc,--wrap=realloc,--wrap=tsearch',
)
needs = {
  'injection': wrapped,
  'loops': [libuv, glib],
  'request': request_parser,
}
sees_innards = ['ranking', 'statistics', 'injection', 'stamps', 'waking', 'week']
also_on_cuda_12_0 = ['timer', 'ending', 'flags', 'spans', 'capture', 'launches', 'nodes', 'measure', 'command']

runs = [simcuda_driver, gpulap_command, examples]
if is_windows
  runs += shared_module('windows-last-words', 'windows/last_words.c', name_prefix: '')
endif

foreach suite, names : suites
  foreach name : names
    program = executable(f'test-@suite@-@name@', f'@suite@/test_@name@.c',
      dependencies: [fixture, name in sees_innards ? innards : report_dep, jansson,
        needs.get(name, [])],
    )
    test(name, program, suite: suite, timeout: 120, depends: runs)
    if name in also_on_cuda_12_0
      test(f'@name@ on CUDA 12.0', program, suite: suite, env: {'SIMCUDA_VERSION': '12000'},
        timeout: 120, depends: runs)
    endif
  endforeach
endforeach

if has_cpp
  foreach exceptions : ['default', 'none']
    program = executable(f'test-embed-cpp-@exceptions@', 'embed/test_cpp.cpp',
      dependencies: [report_dep, libcuda, cmocka],
      override_options: f'cpp_eh=@exceptions@',
    )
    test(f'C++ with cpp_eh=@exceptions@', program, suite: 'embed', depends: runs)
  endforeach
endif

# A sanitizer's run-time library would have to be loaded before Python.
if has_python and get_option('b_sanitize') == 'none'
  python_path = environment()
  python_path.prepend('PYTHONPATH', meson.project_build_root() / 'src/python')
  test('python', python,
    args: files('python/run.py'),
    env: python_path, suite: 'python', timeout: 300, depends: [runs, python_extension])
endif
