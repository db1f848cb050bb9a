internal_sources += files('brief.c', 'harris.c', 'peaks.c', 'spacing.c')
