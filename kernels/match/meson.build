kernel_programs += ['match/lists.cl', 'match/scan.cl', 'match/two-nearest.cl']
