internal_sources += files('luma.c')
