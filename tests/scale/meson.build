# The stand-in answers to the names of both libraries that the importer looks for. Its files are named
# otherwise, so that no search path can find them in place of the real ones.
stand_ins = []
foreach name, soname : {'driver': 'libcuda.so.1', 'gstreamer': 'libgstcuda-1.0.so.0'}
  stand_ins += shared_module('stand-in-' + name, 'stand-in-library.c', name_prefix: '',
    link_args: '-Wl,-soname,' + soname, include_directories: common_includes,
    dependencies: common_deps)
endforeach
stand_ins_built = custom_target(input: stand_ins, output: 'stand-ins-built.h',
  command: ['touch', '@OUTPUT@'])

c_tests += {
  'memories': {
    'sources': files('memories.c', 'memory-checks.c'),
    'dependencies': [dependency('gstreamer-allocators-1.0', include_type: 'system')],
  },
  'cuda-stand-in': {'sources': files('cuda-stand-in.c', 'memory-checks.c') + [stand_ins_built]},
  'uploads': {'sources': files('uploads.c')},
}
python_tests += {'cluster': files('test_cluster.py')}
