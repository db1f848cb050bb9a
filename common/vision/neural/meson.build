internal_sources += files(
  'engine.c',
  'lane.c',
  'layout.c',
  'model-path.c',
  'names.c',
  'neural.c',
  'sheet.c',
  'suppress.c',
)
