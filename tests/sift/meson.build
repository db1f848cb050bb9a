c_tests += {
  'sift': {'sources': files('element.c', 'results.c'), 'kernels': true},
  'sift-accuracy': {
    'sources': files('accuracy.c', 'reference.c', 'results.c'),
    'dependencies': [peer_dep],
    'kernels': true,
  },
}
