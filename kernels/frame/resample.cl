/* Turned, stretched and reduced views of a frame, through a tent filter.
 * Grid: one item per pixel of the view. Borders: replicated. */

#include "kernels/frame/color.h"

INLINE float2
place_of (const CvclSampling *how, int x, int y)
{
  return (float2) (how->origin[0] + x * how->across[0] + y * how->down[0],
      how->origin[1] + x * how->across[1] + y * how->down[1]);
}

/* Sets `mean` to the weighted mean of VALUE, an expression in `column` and `row`, about `at`. */
#define FILTER(mean, how, at, VALUE) \
  { \
    float total = 0; \
\
    for (int v = (int) floor (at.y - how.radius[1]) + 1; v < at.y + how.radius[1]; v++) { \
      int row = clamp (v, how.first[1], how.last[1]); \
      float down = how.radius[1] - fabs (v - at.y); \
\
      for (int u = (int) floor (at.x - how.radius[0]) + 1; u < at.x + how.radius[0]; u++) { \
        int column = clamp (u, how.first[0], how.last[0]); \
        float weight = down * (how.radius[0] - fabs (u - at.x)); \
\
        mean += weight * (VALUE); \
        total += weight; \
      } \
    } \
    mean /= total; \
  }

__kernel void
resample_luma (__global const uchar *restrict luma, int luma_stride, CvclSampling how, int width,
    int height, __global uchar *restrict view, int stride)
{
  int x = get_global_id (0), y = get_global_id (1);

  if (x >= width || y >= height)
    return;

  float2 at = place_of (&how, x, y);
  float mean = 0;
  FILTER (mean, how, at, luma[row * luma_stride + column])
  view[y * stride + x] = convert_uchar_sat (mean + 0.5f);
}

__kernel void
resample_color (__global const uchar *first, __global const uchar *second,
    __global const uchar *third, CvclColorLayout layout, CvclSampling how, int width, int height,
    __global uchar4 *restrict view, int stride)
{
  int x = get_global_id (0), y = get_global_id (1);

  if (x >= width || y >= height)
    return;

  float2 at = place_of (&how, x, y);
  float3 mean = 0;
  FILTER (mean, how, at, frame_read (first, second, third, &layout, column, row))
  view[y * (stride / 4) + x] =
      convert_uchar4_sat ((float4) (frame_to_rgb (&layout, mean), 1) * 255 + 0.5f);
}
