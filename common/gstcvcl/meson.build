# The library looks for it in this folder beside itself, in the build tree as when installed.
cvcl_helper = executable('cvcl-compile', 'compile.c', '../cl/build.c',
  include_directories: include_directories('..'),
  dependencies: [opencl_dep, dependency('glib-2.0')],
  install: true,
  install_dir: get_option('libdir') / 'gstcvcl')
