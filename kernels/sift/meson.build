kernel_programs += [
  'sift/blur_cpu.cl',
  'sift/blur_gpu.cl',
  'sift/describe.cl',
  'sift/extrema.cl',
  'sift/orient.cl',
]
