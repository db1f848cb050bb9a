internal_sources += files(
  'epipolar.c',
  'fit.c',
  'links.c',
  'model.c',
  'ransac.c',
  'repetition.c',
  'system.c',
  'verdict.c',
)
