python_tests += {'apps': files('test_apps.py')}
