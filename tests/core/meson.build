c_tests += {
  'luma': {'sources': files('luma.c'), 'kernels': true},
}
