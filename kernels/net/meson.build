kernel_programs += ['net/cpu.cl', 'net/plain.cl']
