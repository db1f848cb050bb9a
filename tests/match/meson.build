c_tests += {
  'matcher': {'sources': files('matcher.c', 'brute-force.c'), 'kernels': true},
  'fit': {'sources': files('fit.c', 'scene.c'), 'kernels': true},
  'match': {'sources': files('element.c', 'motion.c', 'references.c', 'oxford.c', 'repeats.c', 'scene.c')},
}
python_tests += {'match-python': files('test_match.py', 'test_two_views.py')}
