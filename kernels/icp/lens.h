/* Reading a depth frame, and the distortion of its lens. */

#include "kernels/icp/iteration.h"

/* In metres; 0 in a hole. */
INLINE float
read_depth (__global const uchar *depth, const CvclIcpDepth *format, int x, int y)
{
  __global const uchar *bytes = depth + (format->offset + y * format->stride + 2 * x);
  int value = bytes[format->big_endian] | bytes[!format->big_endian] << 8;

  return value >= format->nearest && value <= format->farthest ? value / format->units_per_metre
                                                               : 0;
}

/* Where the frame shows what a camera with no distortion would show at this pixel. */
INLINE float2
distort (const CvclIcpCamera *camera, const CvclIcpLens *lens, int column, int row)
{
  float x = (column - camera->cx) / camera->fx, y = (row - camera->cy) / camera->fy;
  float r2 = x * x + y * y, radial = r2 * (lens->k1 + r2 * (lens->k2 + r2 * lens->k3));
  float dx = x * radial + 2 * lens->p1 * x * y + lens->p2 * (r2 + 2 * x * x);
  float dy = y * radial + 2 * lens->p2 * x * y + lens->p1 * (r2 + 2 * y * y);

  return (float2) (column + dx * camera->fx, row + dy * camera->fy);
}

INLINE bool
is_in_frame (const CvclIcpCamera *camera, float2 at)
{
  return at.x >= 0 && at.x <= camera->width - 1 && at.y >= 0 && at.y <= camera->height - 1;
}
