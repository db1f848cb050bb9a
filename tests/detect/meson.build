c_tests += {
  'detect': {'sources': files('element.c', 'found.c'), 'kernels': true},
  'detect-company': {'sources': files('company.c', 'found.c')},
  'detect-heads': {'sources': files('heads.c', 'found.c')},
  'detect-painter': {'sources': files('painter.c'), 'kernels': true},
  'detect-runner': {'sources': files('runner.c', 'found.c'), 'kernels': true},
  'detect-turns': {'sources': files('turns.c', 'found.c'), 'kernels': true},
  'detect-changes': {'sources': files('changes.c'), 'kernels': true},
  'detect-still': {'sources': files('still.c', 'found.c')},
  'detect-accuracy': {'sources': files('accuracy.c', 'found.c')},
}
python_tests += {'detect-python': files('test_layouts.py'), 'detect-cards': files('test_cards.py')}
python_tests += {
  'detect-forms': files('test_forms.py'),
  'detect-tiles': files('test_tiles.py'),
  'detect-scores': files('test_scores.py'),
}
