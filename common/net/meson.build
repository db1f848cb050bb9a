foreach name : ['cpu.c', 'cpu-pack.c', 'cpu-plan.c']
  if fs.is_file(name)
    internal_sources += files(name)
  endif
endforeach
