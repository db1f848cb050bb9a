internal_sources += files('fit.c', 'links.c', 'model.c', 'verdict.c')
