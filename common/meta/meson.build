public_sources += files(
  'gstcvclfeatures.c',
  'gstcvclmatches.c',
  'gstcvclobjects.c',
  'gstcvclpose.c',
)
public_headers += files(
  'gstcvclfeatures.h',
  'gstcvclmatches.h',
  'gstcvclobjects.h',
  'gstcvclpose.h',
)
library_sources += files('gstcvclresultmeta.c')
internal_sources += files('features-private.c', 'geometry.c', 'wire-io.c', 'wire.c')

# Part of GStreamer from 1.24 on.
gst_analytics_dep = dependency('gstreamer-analytics-1.0', include_type: 'system',
  required: get_option('analytics'))
if gst_analytics_dep.found()
  common_deps += declare_dependency(dependencies: gst_analytics_dep, compile_args: '-DCVCL_HAVE_ANALYTICS')
  library_sources += files('gstcvclanalytics.c')
endif
