foreach folder : [
  'cascade', 'detector', 'events', 'faces', 'flow', 'harris', 'homography', 'icp', 'match', 'neural',
  'sift', 'track',
]
  subdir(folder)
endforeach
