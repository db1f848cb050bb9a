c_tests += {
  'luma': {'sources': files('luma.c'), 'kernels': true},
}
c_tests += {'context': {'sources': files('context.c')}}
