internal_sources += files('params.c', 'pyramid.c', 'sift.c')
