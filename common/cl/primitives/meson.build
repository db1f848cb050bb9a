internal_sources += files('select.c')
