python_tests += {'watch': files('test_watch.py')}
