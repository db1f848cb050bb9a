internal_sources += files('pyramid.c', 'sift.c')
