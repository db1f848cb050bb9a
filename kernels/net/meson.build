kernel_programs += ['net/plain.cl']
foreach name : ['cpu.cl']
  if fs.is_file(name)
    kernel_programs += 'net' / name
  endif
endforeach
