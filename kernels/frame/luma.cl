/* Full-range 8-bit luma from the first plane of a frame. The host describes the format:
 *
 *   PIXEL_BYTES        bytes from one pixel to the next
 *   RED, GREEN, BLUE   byte positions in an RGB pixel; or
 *   LOW, HIGH          byte positions of the sample (HIGH only above 8 bits), with
 *   SHIFT, DEPTH       its place in those bytes, and
 *   BLACK, WHITE       the values that become 0 and 255
 *   RUN                pixels an item converts, a multiple of 4 */

#include "kernels/common/device.h"

INLINE uchar
luma_of (__global const uchar *pixel)
{
#ifdef RED
  return (9798 * pixel[RED] + 19235 * pixel[GREEN] + 3735 * pixel[BLUE] + 16384) >> 15;
#else
  uint value = pixel[LOW];
#if DEPTH > 8
  value = ((value | pixel[HIGH] << 8) >> SHIFT) & ((1 << DEPTH) - 1);
#endif
  value = clamp (value, (uint) BLACK, (uint) WHITE) - BLACK;
  return (value * 255 + (WHITE - BLACK) / 2) / (WHITE - BLACK);
#endif
}

/* Grid: one item per RUN pixels of a row. */
__kernel void
luma_convert (__global const uchar *restrict plane, int offset, int stride, int width, int height,
    __global uchar *restrict luma, int luma_stride)
{
  int x = get_global_id (0) * RUN, y = get_global_id (1);

  if (x >= width || y >= height)
    return;

  __global const uchar *in = plane + (offset + y * stride + x * PIXEL_BYTES);
  __global uchar *out = luma + (y * luma_stride + x);
  int count = min (RUN, width - x);

#if CVCL_GPU
  if (count == 4) {
    *(__global uchar4 *) out = (uchar4) (luma_of (in), luma_of (in + PIXEL_BYTES),
        luma_of (in + 2 * PIXEL_BYTES), luma_of (in + 3 * PIXEL_BYTES));
    return;
  }
#endif
  for (long i = 0; i < count; i++)
    out[i] = luma_of (in + i * PIXEL_BYTES);
}
