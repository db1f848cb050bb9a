internal_sources += files('assign.c', 'motion.c', 'tracker.c')
