internal_sources += files('format.c', 'frame.c', 'import.c', 'map.c', 'upright.c')
