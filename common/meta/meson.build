public_sources += files(
  'gstcvclevents.c',
  'gstcvclfeatures.c',
  'gstcvclmatches.c',
  'gstcvclmetas.c',
  'gstcvclobjects.c',
  'gstcvclobjectsmeta.c',
  'gstcvclpose.c',
)
public_headers += files(
  'gstcvclevents.h',
  'gstcvclfeatures.h',
  'gstcvclmatches.h',
  'gstcvclobjects.h',
  'gstcvclpose.h',
)
library_sources += files('gstcvclresultmeta.c')
internal_sources += files(
  'announcement.c',
  'events-private.c',
  'features-private.c',
  'geometry.c',
  'held-regions.c',
  'json-events.c',
  'json-features.c',
  'json-matches.c',
  'json-pose.c',
  'json.c',
  'objects-private.c',
  'regions.c',
  'results-json.c',
  'wire-events.c',
  'wire-features.c',
  'wire-io.c',
  'wire-matches.c',
  'wire-objects.c',
  'wire-pose.c',
  'wire.c',
)

# Part of GStreamer from 1.24 on.
gst_analytics_dep = dependency('gstreamer-analytics-1.0', include_type: 'system',
  required: get_option('analytics'))
if gst_analytics_dep.found()
  common_deps += declare_dependency(dependencies: gst_analytics_dep, compile_args: '-DCVCL_HAVE_ANALYTICS')
  internal_sources += files('analytics.c')
endif
