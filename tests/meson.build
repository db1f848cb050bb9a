if get_option('tests').disabled()
  subdir_done()
endif
gst_check_dep = dependency('gstreamer-check-1.0', required: get_option('tests'), include_type: 'system')
gst_app_dep = dependency('gstreamer-app-1.0', required: get_option('tests'), include_type: 'system')
if not gst_check_dep.found() or not gst_app_dep.found()
  subdir_done()
endif

subdir('support')
subdir('peer')

test_env = {
  'GST_PLUGIN_PATH': meson.project_build_root() / 'gst',
  'GST_REGISTRY': meson.project_build_root() / 'registry.bin',
  'GI_TYPELIB_PATH': meson.project_build_root() / 'common',
  'LD_LIBRARY_PATH': meson.project_build_root() / 'common',
  'PYTHONPATH': '@0@/pipelines:@0@/build/pypi'.format(meson.project_source_root()),
  'GST_CVCL_MODEL_PATH': meson.project_source_root() / '..' / 'shared' / 'data' / 'models',
  'CVCL_OFFLINE': '1',
  'CVCL_DATA': meson.project_source_root() / '..' / 'shared' / 'data',
}
meson.add_devenv(test_env)

# Each folder adds to these:
#   c_tests       { 'name': { 'sources': files(...), 'dependencies': [...], 'kernels': true } }
#                 With 'kernels', the test runs twice: on the device's own kernel shapes, and as
#                 NAME-portable on the portable GPU shapes.
#   python_tests  { 'name': files(...) }, run by pytest
c_tests = {}
python_tests = {}

foreach folder : [
  'core', 'face', 'output', 'harris', 'sift', 'match', 'icp', 'apps', 'embedding', 'classify',
  'faults', 'compat', 'net', 'detect', 'command', 'events', 'watch', 'web', 'scale', 'flow',
]
  subdir(folder)
endforeach

foreach name, spec : c_tests
  program = executable('test-' + name, spec['sources'],
    dependencies: [support_dep] + spec.get('dependencies', []))
  variants = {name: {}}
  if spec.get('kernels', false)
    variants += {name + '-portable': {'GST_CVCL_KERNELS': 'gpu'}}
  endif
  foreach variant, env : variants
    test(variant, program, args: '--tap', protocol: 'tap', env: test_env + env, suite: 'c',
      depends: [cvcl_plugin, cvcl_helper], timeout: 600)
  endforeach
endforeach

foreach name, script : python_tests
  test(name, find_program('/usr/bin/python3'),
    args: ['-m', 'pytest', '-q', '-rs', '-p', 'no:cacheprovider', script],
    env: test_env, suite: 'python', depends: [cvcl_plugin, cvcl_gir, net_run], timeout: 600)
endforeach

subdir('bench')
