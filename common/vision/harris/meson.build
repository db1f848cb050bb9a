internal_sources += files('brief.c', 'harris.c', 'params.c', 'peaks.c', 'spacing.c')
