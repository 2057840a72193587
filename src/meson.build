private_include = include_directories('.')
version_define = '-DGPULAP_VERSION="@0@"'.format(meson.project_version())

gpulap_sources = files(
  'context.c',
  'driver.c',
  'event.c',
  'event_api.c',
  'graph/capture.c',
  'graph/plan.c',
  'graph/replay.c',
  'graph/time_nodes.c',
  'graph/topology.c',
  'measure/cpu.c',
  'measure/gpu.c',
  'measure/meter.c',
  'measure/sampling.c',
  'measure/statistics.c',
  'os.c',
  'queue/labels.c',
  'queue/lanes.c',
  'queue/poll.c',
  'queue/queue.c',
  'queue/spans.c',
  'queue/timeline.c',
  'queue/wait.c',
  'queue/wake.c',
  'span.c',
  'status.c',
  'timer.c',
  'visit.c',
)

libgpulap = library('gpulap', gpulap_sources,
  c_args: [version_define, '-fno-math-errno', '-fno-plt'],
  include_directories: public_include,
  dependencies: [cuda_headers, threads, libm, libdl],
  gnu_symbol_visibility: 'hidden',
  link_args: [
    '-Wl,-Bsymbolic-functions',
    '-Wl,--version-script=' + meson.current_source_dir() / 'gpulap.map',
  ],
  link_depends: 'gpulap.map',
  override_options: c_std,
  version: meson.project_version(),
  install: true,
)
gpulap_dep = declare_dependency(link_with: libgpulap, include_directories: public_include)
meson.override_dependency('gpulap', gpulap_dep)
pkgconfig.generate(libgpulap, description: 'Times GPU work with CUDA driver events')

if jansson.found()
  report_sources = files(
    'report/histogram.c',
    'report/json.c',
    'report/names.c',
    'report/prometheus.c',
    'report/sink.c',
    'report/summary.c',
    'report/table.c',
    'report/trace.c',
    'report/tracks.c',
  )
  libreport = library('gpulap-report', report_sources,
    dependencies: [gpulap_dep, jansson, libm],
    gnu_symbol_visibility: 'hidden',
    link_args: '-Wl,--version-script=' + meson.current_source_dir() / 'gpulap-report.map',
    link_depends: 'gpulap-report.map',
    override_options: c_std,
    version: meson.project_version(),
    install: true,
    install_rpath: '$ORIGIN',
  )
  report_dep = declare_dependency(link_with: libreport, dependencies: gpulap_dep)
  meson.override_dependency('gpulap-report', report_dep)
  pkgconfig.generate(libreport,
    description: 'Summaries, Prometheus metrics and Perfetto traces of gpulap results',
    requires: libgpulap,
  )
endif
