internal_sources += files(
  'attention.c',
  'choose.c',
  'describe.c',
  'filters.c',
  'fused.c',
  'gpu.c',
  'jobs.c',
  'layers.c',
  'programs.c',
  'tiles.c',
  'trial.c',
  'weights.c',
)
