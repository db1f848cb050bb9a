kernel_programs += ['luma/luma.cl']
