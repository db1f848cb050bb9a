group_kernel = custom_target(
  input: 'group.cl',
  output: 'group_cl.c',
  depfile: 'group_cl.d',
  command: [embed_kernel, meson.project_source_root(), '@INPUT@', '@OUTPUT@', '@DEPFILE@'])

c_tests += {
  'harris': {
    'sources': files('chain.c', 'corners.c', 'measurements.c', 'responses.c', 'streams.c'),
    'dependencies': [peer_dep],
    'kernels': true,
  },
  'primitives': {'sources': [files('primitives.c'), group_kernel], 'kernels': true},
}
python_tests += {'harris-numpy': files('test_gaussian.py')}
