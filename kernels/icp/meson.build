kernel_programs += ['icp/dense.cl', 'icp/landmarks.cl']
