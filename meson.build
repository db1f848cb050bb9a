project('cvcl', 'c',
  version: '0.2.0',
  license: 'LGPL-2.1-or-later',
  meson_version: '>= 1.0',
  default_options: [
    'c_std=c11',
    'cpp_std=c++17',
    'warning_level=2',
    'buildtype=debugoptimized',
    # GStreamer and Python look for plugins and typelibs under their own prefix only.
    'prefix=/usr',
  ])

api_version = '1.0'
cc = meson.get_compiler('c')

add_project_arguments(
  '-D_GNU_SOURCE',
  '-DCL_TARGET_OPENCL_VERSION=120',
  '-DCVCL_VERSION="@0@"'.format(meson.project_version()),
  '-Wno-unused-parameter',
  '-Wmissing-prototypes',
  '-Wshadow',
  '-Wvla',
  # Results must not depend on whether the host has fused multiply-add.
  '-ffp-contract=off',
  language: 'c')

gst_version = '>= 1.22'
gst_dep = dependency('gstreamer-1.0', version: gst_version, include_type: 'system')
gst_base_dep = dependency('gstreamer-base-1.0', version: gst_version, include_type: 'system')
gst_video_dep = dependency('gstreamer-video-1.0', version: gst_version, include_type: 'system')
opencl_dep = dependency('OpenCL', include_type: 'system')
m_dep = cc.find_library('m')

subdir('kernels')
subdir('common')
subdir('gst')
subdir('pipelines')
subdir('tests')
subdir('docs/api')

meson.add_devenv({'GST_PLUGIN_PATH': meson.project_build_root() / 'gst'})
# Demos that a test runs use this build as it is.
add_test_setup('default', env: {'CVCL_BUILD': meson.project_build_root()}, is_default: true)
