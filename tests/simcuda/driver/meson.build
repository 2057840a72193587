simcuda_folder = meson.current_build_dir()
simcuda_driver = custom_target(
  input: simcuda,
  output: 'libcuda.so.1',
  command: ['cp', '@INPUT@', '@OUTPUT@'],
  build_by_default: true,
)
