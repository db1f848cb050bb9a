public_sources += files('gstcvclbufferpool.c', 'gstcvclcontext.c', 'gstcvclerror.c')
public_headers += files('gstcvclbufferpool.h', 'gstcvclcontext.h', 'gstcvclerror.h')
library_sources += files('gstcvclallocator.c')
internal_sources += files(
  'batch.c',
  'build.c',
  'compilers.c',
  'device.c',
  'errors.c',
  'mem.c',
  'profile.c',
  'program.c',
)

subdir('primitives')
