/* Reads a frame's colour from its planes, in any format. A kernel takes the arguments of
 * CVCL_COLOR_ARGS: the planes of the three components, and a CvclColorLayout. Subsampled chroma is
 * repeated, as OpenCV does it. */
#ifndef CVCL_FRAME_COLOR_H
#define CVCL_FRAME_COLOR_H

#include "kernels/common/device.h"
#include "kernels/frame/types.h"

INLINE __global const uchar *
frame_locate (__global const uchar *plane, CvclComponent c, int x, int y)
{
  return plane + (c.offset + (y >> c.y_shift) * c.stride + (x >> c.x_shift) * c.pixel_stride);
}

INLINE float
frame_read_component (__global const uchar *plane, CvclComponent c, int x, int y)
{
  __global const uchar *bytes = frame_locate (plane, c, x, y);

  return (bytes[c.low] | bytes[c.high] << 8) >> c.shift & c.mask;
}

/* The three components of a pixel, as they are stored. */
INLINE float3
frame_read (__global const uchar *first, __global const uchar *second, __global const uchar *third,
    const CvclColorLayout *layout, int x, int y)
{
  return (float3) (frame_read_component (first, layout->component[0], x, y),
      frame_read_component (second, layout->component[1], x, y),
      frame_read_component (third, layout->component[2], x, y));
}

/* Red, green and blue from 0 to 1. */
INLINE float3
frame_to_rgb (const CvclColorLayout *layout, float3 stored)
{
  float rgb[3];

#pragma unroll
  for (int c = 0; c < 3; c++)
    rgb[c] = stored.x * layout->to_rgb[c][0] + stored.y * layout->to_rgb[c][1] +
        stored.z * layout->to_rgb[c][2] + layout->to_rgb[c][3];
  return clamp ((float3) (rgb[0], rgb[1], rgb[2]), 0.0f, 1.0f);
}

#endif
