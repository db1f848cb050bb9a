c_tests += {
  'matcher': {'sources': files('matcher.c', 'brute-force.c'), 'kernels': true},
  'fit': {'sources': files('fit.c', 'scene.c')},
  'match': {'sources': files('element.c', 'motion.c', 'references.c', 'oxford.c', 'scene.c')},
}
python_tests += {'match-python': files('test_match.py')}
