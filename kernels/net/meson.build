kernel_programs += ['net/cpu.cl', 'net/gpu.cl', 'net/plain.cl']
