request_parser = files('request.c')

gpulap_command = executable('gpulap',
  'check.c',
  'compare.c',
  'demo.c',
  'device.c',
  'main.c',
  'output.c',
  'time.c',
  'user_kernel.c',
  '../../src/driver.c',
  request_parser,
  include_directories: [private_include, tools_include],
  dependencies: [report_dep, cuda_headers, jansson, libdl, libm],
  override_options: 'optimization=3', # In every build, so that `compare` is fair to the CPU.
  install: true,
  install_rpath: get_option('prefix') / get_option('libdir'),
)
install_man('gpulap.1')
