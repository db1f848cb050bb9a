c_tests += {
  'detect': {'sources': files('element.c', 'found.c'), 'kernels': true},
  'detect-lane': {'sources': files('lane.c', 'found.c'), 'kernels': true},
  'detect-accuracy': {'sources': files('accuracy.c', 'found.c')},
}
python_tests += {'detect-python': files('test_layouts.py')}
