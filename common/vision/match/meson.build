common_dirs += 'vision/match'
public_sources += files('gstcvclmatcher.c')
public_headers += files('gstcvclmatcher.h')
internal_sources += files('matcher.c', 'rows.c', 'scan.c', 'two-nearest.c', 'view.c')
