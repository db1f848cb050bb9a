face_support = files('boxes.c')
c_tests += {
  'face-opencv': {
    'sources': files('opencv.c') + face_support, 'dependencies': [peer_dep], 'kernels': true,
  },
  'face-models': {
    'sources': files('models.c') + face_support, 'dependencies': [peer_dep], 'kernels': true,
  },
  'face-grouping': {'sources': files('grouping.c') + face_support, 'dependencies': [peer_dep]},
  'face-element': {'sources': files('element.c') + face_support},
  'face-files': {'sources': files('files.c', 'safety.c') + face_support},
  'face-photos': {'sources': files('photos.c') + face_support},
}
