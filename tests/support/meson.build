support_deps = [internal_dep, gst_check_dep, gst_app_dep]
support_dep = declare_dependency(
  link_with: static_library('cvcl-test-support', 'pictures.c', 'rig.c', 'support.c',
    include_directories: '..',
    dependencies: support_deps),
  include_directories: '..',
  dependencies: support_deps)
