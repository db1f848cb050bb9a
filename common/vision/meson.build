foreach folder : ['cascade', 'harris', 'homography', 'icp', 'luma', 'match', 'sift', 'track']
  subdir(folder)
endforeach
