foreach folder : [
  'cascade', 'detector', 'events', 'faces', 'flow', 'harris', 'homography', 'icp', 'match', 'neural',
  'sift', 'track',
]
  if fs.is_file(folder / 'meson.build')
    subdir(folder)
  endif
endforeach
