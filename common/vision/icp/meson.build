public_sources += files('gstcvclregistration.c')
public_headers += files('gstcvclregistration.h')
common_dirs += 'vision/icp'
internal_sources += files(
  'dense.c', 'keyframes.c', 'landmarks.c', 'motion.c', 'odometry.c', 'registration.c')
