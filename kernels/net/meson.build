kernel_programs += ['net/cpu/chains.cl', 'net/gpu/chains.cl']
foreach name : ['expect', 'index', 'map', 'normalise', 'reduce', 'softmax', 'steps', 'top', 'where']
  kernel_programs += 'net/plain/@0@.cl'.format(name)
endforeach
kernel_programs += ['net/gpu/attention.cl', 'net/gpu/layers.cl']
