kernel_programs += ['frame/luma.cl', 'frame/resample.cl']
