internal_sources += files(
  'cascade.c',
  'generate.c',
  'group.c',
  'model.c',
  'model-file.c',
  'packing.c',
  'plan.c',
  'scan-bands.c',
  'scan-strips.c',
  'scan-tiles.c',
  'tables.c',
  'xml.c',
)
