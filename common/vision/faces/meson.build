internal_sources += files('faces.c')
