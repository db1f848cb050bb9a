# Files named gstcvcl*.c hold the public interface and every GType, and exist once, in the shared
# library. All others are internal: they keep no global state, and are linked statically into the
# library, the plugin and the tests, so that no cvcl_* symbol is ever exported.
public_sources = []
public_headers = files('cvcl.h')
library_sources = [] # in the shared library, but not part of its interface
internal_sources = []
common_deps = [gst_dep, gst_video_dep, opencl_dep, m_dep]
common_dirs = ['..', '.', 'cl']
foreach kind : ['events', 'features', 'matches', 'objects', 'pose']
  common_dirs += 'results' / kind
endforeach

subdir('cl')
subdir('frame')
subdir('results')
subdir('net')
subdir('infer')
subdir('vision')
subdir('draw')
subdir('gstcvcl')

common_includes = include_directories(common_dirs)

internal_lib = static_library('cvcl-internal', internal_sources, kernel_sources,
  include_directories: common_includes,
  dependencies: common_deps,
  gnu_symbol_visibility: 'hidden')

cvcl_lib = shared_library('gstcvcl-' + api_version, public_sources, library_sources,
  include_directories: common_includes,
  dependencies: common_deps,
  link_with: internal_lib,
  version: '0.2.0',
  install: true)

internal_dep = declare_dependency(
  include_directories: common_includes,
  link_with: [internal_lib, cvcl_lib],
  dependencies: common_deps)

install_headers(public_headers, subdir: 'gstreamer-1.0/gst/cvcl')

import('pkgconfig').generate(
  name: 'gstreamer-cvcl-' + api_version,
  description: 'Video analysis with OpenCL: results, contexts and matching',
  libraries: ['-L${libdir}', '-lgstcvcl-' + api_version],
  requires: ['gstreamer-1.0', 'gstreamer-video-1.0'],
  subdirs: 'gstreamer-1.0')

cvcl_gir = []
if find_program('g-ir-scanner', required: get_option('introspection')).found()
  cvcl_gir = import('gnome').generate_gir(cvcl_lib,
    sources: public_sources + public_headers,
    namespace: 'GstCvcl',
    nsversion: api_version,
    identifier_prefix: ['GstCvcl', 'Gst'],
    symbol_prefix: ['gst_cvcl', 'gst'],
    export_packages: 'gstreamer-cvcl-' + api_version,
    header: 'gst/cvcl/cvcl.h',
    includes: ['Gst-1.0', 'GstVideo-1.0'],
    include_directories: common_includes,
    dependencies: [dependency('gstreamer-video-1.0')],
    extra_args: [
      '--quiet',
      '--add-init-section=extern void gst_init (int *, char ***);'
      + 'g_setenv ("GST_REGISTRY_DISABLE", "yes", TRUE); gst_init (NULL, NULL);',
    ],
    fatal_warnings: true,
    install: true)
endif
