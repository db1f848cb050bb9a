/* Halves a picture with the binomial filter (1 4 6 4 1) / 16 in each direction.
 * Borders: replicated. */
#include "kernels/common/device.h"
#include "kernels/flow/layout.h"
#include "kernels/primitives/vector.h"

#define BINOMIAL(a, b, c, d, e) ((a) + (e) + (((b) + (c) + (d)) << 2) + ((c) << 1))

INLINE __global const uchar *
row_of (__global const uchar *pixels, CvclFlowLevel level, int y)
{
  return pixels + (level.offset + clamp (y, 0, level.height - 1) * level.stride);
}

INLINE uint
across (__global const uchar *row, int x, int last)
{
  return BINOMIAL (row[max (x - 2, 0)], row[max (x - 1, 0)], row[x], row[min (x + 1, last)],
      row[min (x + 2, last)]);
}

INLINE uchar
reduce_pixel (__global const uchar *const rows[5], int x, int last)
{
  uint sum = BINOMIAL (across (rows[0], x, last), across (rows[1], x, last),
      across (rows[2], x, last), across (rows[3], x, last), across (rows[4], x, last));

  return (sum + 128) >> 8;
}

#if !CVCL_GPU
#define RUN 16

/* Each short holds an even pixel and the odd one after it. */
INLINE ushort16
across_run (__global const uchar *at)
{
  ushort16 left = as_ushort16 (LOAD (__global, short, 16, at - 2));
  ushort16 middle = as_ushort16 (LOAD (__global, short, 16, at));
  ushort16 right = as_ushort16 (LOAD (__global, short, 16, at + 2));

  return BINOMIAL (
      left & (ushort) 255, left >> 8, middle & (ushort) 255, middle >> 8, right & (ushort) 255);
}

INLINE uchar16
reduce_run (__global const uchar *const rows[5], int x)
{
  ushort16 sum = BINOMIAL (across_run (rows[0] + x), across_run (rows[1] + x),
      across_run (rows[2] + x), across_run (rows[3] + x), across_run (rows[4] + x));

  return convert_uchar16 ((sum + (ushort) 128) >> 8);
}
#endif

/* Writes level `to` of the pyramid. If `copy` has a width, the source is copied there as well.
 * Grid: on a GPU one item for each pixel of `to`, and on a CPU one for each row. */
__kernel void
flow_reduce (__global const uchar *source, CvclFlowLevel from, __global uchar *pyramid,
    CvclFlowLevel to, CvclFlowLevel copy)
{
  int x = get_global_id (0), y = get_global_id (1), last = from.width - 1;

  if (x >= to.width || y >= to.height)
    return;

  __global const uchar *const rows[5] = { row_of (source, from, 2 * y - 2),
    row_of (source, from, 2 * y - 1), row_of (source, from, 2 * y),
    row_of (source, from, 2 * y + 1), row_of (source, from, 2 * y + 2) };
  __global uchar *out = pyramid + (to.offset + y * to.stride);
  __global uchar *even = pyramid + (copy.offset + 2 * y * copy.stride), *odd = even + copy.stride;

  /* The copy has room for an even height, and for whole vectors. */
#if CVCL_GPU
  out[x] = reduce_pixel (rows, 2 * x, last);
  if (copy.width > 0) {
    ((__global uchar2 *) even)[x] = ((__global const uchar2 *) rows[2])[x];
    ((__global uchar2 *) odd)[x] = ((__global const uchar2 *) rows[3])[x];
  }
#else
  typedef uchar16 Run __attribute__ ((aligned (1)));
  int inner_end = to.width - 1;

  out[x++] = reduce_pixel (rows, 0, last);
  for (; inner_end > RUN && x < inner_end; x += RUN) {
    x = min (x, inner_end - RUN);
    *(__global Run *) (out + x) = reduce_run (rows, 2 * x);
  }
  for (; x < to.width; x++)
    out[x] = reduce_pixel (rows, 2 * x, last);
  for (x = 0; x < copy.width; x += RUN) {
    *(__global uchar16 *) (even + x) = LOAD (__global, uchar, 16, rows[2] + x);
    *(__global uchar16 *) (odd + x) = LOAD (__global, uchar, 16, rows[3] + x);
  }
#endif
}
