c_tests += {
  'flow': {'sources': files('accuracy.c', 'element.c'), 'dependencies': [peer_dep], 'kernels': true},
}
python_tests += {'flow-python': files('test_flow.py')}
