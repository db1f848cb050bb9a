kernel_programs += [
  'sift/blur_cpu.cl',
  'sift/blur_gpu.cl',
  'sift/describe_cpu.cl',
  'sift/describe_gpu.cl',
  'sift/extrema.cl',
  'sift/orient.cl',
]
