foreach folder : ['cascade', 'detector', 'faces', 'harris', 'homography', 'icp', 'match', 'sift', 'track']
  subdir(folder)
endforeach
