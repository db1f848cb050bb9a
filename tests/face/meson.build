face_support = files('boxes.c')
c_tests += {
  'face-opencv': {'sources': files('opencv.c') + face_support, 'dependencies': [peer_dep], 'kernels': true},
}
