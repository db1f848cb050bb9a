public_sources += files('gstcvcldetector.c', 'gstcvcldetectors.c')
public_headers += files('gstcvcldetector.h', 'gstcvcldetectors.h')
common_dirs += 'vision/detector'
internal_sources += files('algorithm.c', 'properties.c')
