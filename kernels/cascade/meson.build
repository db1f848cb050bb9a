kernel_programs += [
  'cascade/bands.cl',
  'cascade/pyramid.cl',
  'cascade/strips.cl',
  'cascade/survivors.cl',
  'cascade/tiles.cl',
]
