kernel_programs += ['flow/pyramid.cl', 'flow/track.cl']
