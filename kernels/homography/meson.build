kernel_programs += ['homography/ransac.cl']
