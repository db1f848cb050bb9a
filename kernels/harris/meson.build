kernel_programs += ['harris/brief.cl', 'harris/peaks-cpu.cl', 'harris/peaks-gpu.cl', 'harris/refine.cl', 'harris/rivals.cl']
