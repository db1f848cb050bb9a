internal_sources += files('flow.c', 'pyramid.c', 'top-up.c')
