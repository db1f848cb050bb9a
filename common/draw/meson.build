common_deps += dependency('cairo', include_type: 'system')
internal_sources += files('canvas.c', 'channels.c', 'draw.c', 'hide.c', 'path.c')
