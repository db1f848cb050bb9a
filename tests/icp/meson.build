# The benchmark feeds the element's two pads with these too.
support_dep = declare_dependency(
  dependencies: support_dep,
  link_with: static_library('test-rgbd', 'model.c', 'recording.c', 'scene.c', 'tracker.c',
    dependencies: support_dep))

c_tests += {
  'icp': {'sources': files('tracking.c'), 'kernels': true},
  'icp-input': {'sources': files('input.c'), 'kernels': true},
  'icp-landmarks': {'sources': files('landmarks.c'), 'kernels': true},
  'icp-odometry': {'sources': files('odometry.c'), 'kernels': true},
  'icp-recorded': {'sources': files('recorded.c')},
  'icp-pairing': {'sources': files('pairing.c')},
  'icp-pipelines': {'sources': files('pipelines.c')},
}

python_tests += {'icp-python': files('test_icp.py'), 'icp-command': files('test_odometry.py')}

meson.add_devenv({'CVCL_OPEN3D_SCRIPT': meson.project_source_root() / 'tests/bench/icp-open3d.py'})
