python_tests += {
  'anonymise': files('test_anonymise.py'),
  'anonymise-files': files('test_files.py'),
  'arrays': files('test_arrays.py'),
  'command': files('test_command.py'),
}
