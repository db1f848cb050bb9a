kernel_programs += ['neural/decode.cl', 'neural/paint.cl']
