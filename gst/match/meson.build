plugin_sources += files('describer.c', 'picture.c', 'references.c', 'upstream.c')
plugin_deps += dependency('gstreamer-tag-1.0', version: gst_version, include_type: 'system')
