c_tests += {
  'compilers': {'sources': files('compilers.c')},
  'context': {'sources': files('context.c')},
  'detectors': {'sources': files('detectors.c')},
  'fields': {'sources': files('fields.c')},
  'luma': {'sources': files('luma.c'), 'kernels': true},
  'views': {'sources': files('views.c')},
}

python_tests += {'gst-python': files('test_gst.py'), 'layers': files('test_layers.py')}
