kernel_programs += ['primitives/select.cl']
