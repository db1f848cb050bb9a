public_sources += files(
  'gstcvclfeatures.c',
  'gstcvclmatches.c',
  'gstcvclobjects.c',
  'gstcvclpose.c',
)
public_headers += files(
  'gstcvclfeatures.h',
  'gstcvclmatches.h',
  'gstcvclobjects.h',
  'gstcvclpose.h',
)
library_sources += files('gstcvclresultmeta.c')
internal_sources += files('features-private.c', 'geometry.c')
