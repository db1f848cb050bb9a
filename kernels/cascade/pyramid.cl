/* Every level of the pyramid in one launch, each resized from the frame as OpenCV's
 * INTER_LINEAR_EXACT does. Columns are made in whole runs; taps and strides are padded for that. */

#include "kernels/cascade/types.h"
#include "kernels/common/device.h"

/* A second tap with no weight may lie outside the frame: one byte is slack, a row is not. */
#define SECOND_ROW(tap, stride) ((tap) &0xffff ? (stride) : 0)

#define BLEND(first, second, weight) (((first) << 8) + ((second) - (first)) * (weight))

/* Grid: a group per block. Also clears the counts for the scan that follows. */
#if CVCL_GPU

GROUP_SIZE (256, 1)
__kernel void
cascade_resize (__global const uchar *restrict luma, int luma_stride,
    __global const CascadeLevel *restrict levels, __global const int *restrict taps,
    __global const CascadePlace *restrict blocks, __global uchar *restrict canvas,
    __global CascadeCounts *counts)
{
  const CascadePlace block = blocks[get_group_id (0)];
  const CascadeLevel level = levels[block.level];
  int x = block.x + get_local_id (0) % 32 * 4, top = block.y + get_local_id (0) / 32 * 4;

  if (get_global_id (0) == 0)
    *counts = (CascadeCounts){ 0 };
  if (x >= level.width || top >= level.height)
    return;

  int4 across = *(__global const int4 *) (taps + level.x_taps + x);
  int4 at = across >> 16, weight = across & 0xffff;

#pragma unroll
  for (int i = 0; i < 4; i++) {
    int y = min (top + i, level.height - 1), down = taps[level.y_taps + y];
    __global const uchar *a = luma + (down >> 16) * luma_stride;
    __global const uchar *b = a + SECOND_ROW (down, luma_stride);
#define GATHER(row) ((int4) ((row)[at.x], (row)[at.y], (row)[at.z], (row)[at.w]))
    int4 upper = BLEND (GATHER (a), GATHER (a + 1), weight);
    int4 lower = BLEND (GATHER (b), GATHER (b + 1), weight);

    *(__global uchar4 *) (canvas + (level.offset + y * level.stride + x)) =
        convert_uchar4 ((BLEND (upper, lower, down & 0xffff) + 32768) >> 16);
  }
}

#else

typedef struct __attribute__ ((packed)) {
  ushort both;
} Pair;

/* Blends sixteen pairs of neighbours, fetching each pair with one load. */
INLINE int16
blend_across (__global const uchar *row, __global const ushort *taps, ushort16 weight)
{
#define PAIR(i) ((__global const Pair *) (row + taps[2 * i + 1]))->both
  ushort16 pairs =
      (ushort16) (PAIR (0), PAIR (1), PAIR (2), PAIR (3), PAIR (4), PAIR (5), PAIR (6), PAIR (7),
          PAIR (8), PAIR (9), PAIR (10), PAIR (11), PAIR (12), PAIR (13), PAIR (14), PAIR (15));

  return convert_int16 (BLEND (pairs & (ushort) 255, pairs >> 8, weight));
}

GROUP_SIZE (1, 1)
__kernel void
cascade_resize (__global const uchar *restrict luma, int luma_stride,
    __global const CascadeLevel *restrict levels, __global const int *restrict taps,
    __global const CascadePlace *restrict blocks, __global uchar *restrict canvas,
    __global CascadeCounts *counts)
{
  const CascadePlace block = blocks[get_group_id (0)];
  const CascadeLevel level = levels[block.level];

  if (get_global_id (0) == 0)
    *counts = (CascadeCounts){ 0 };
  for (int y = block.y; y < min (block.y + CASCADE_CPU_BLOCK_HEIGHT, level.height); y++) {
    int down = taps[level.y_taps + y];
    __global const uchar *a = luma + (down >> 16) * luma_stride;
    __global const uchar *b = a + SECOND_ROW (down, luma_stride);
    __global uchar16 *out = (__global uchar16 *) (canvas + (level.offset + y * level.stride));

    for (int x = 0; x < level.width; x += 16) {
      __global const int *across = taps + level.x_taps + x;
      ushort16 weight = convert_ushort16 (*(__global const int16 *) across & 0xffff);
      int16 upper = blend_across (a, (__global const ushort *) across, weight);
      int16 lower = blend_across (b, (__global const ushort *) across, weight);

      *out++ = convert_uchar16 ((BLEND (upper, lower, down & 0xffff) + 32768) >> 16);
    }
  }
}

#endif

/* The sum and the sum of squares of each run of pixels, for min-stddev.
 * Grid: one item per run of a row. */
__kernel void
cascade_moments (__global const uchar *restrict luma, int width, int height, int stride,
    __global uint2 *restrict moments)
{
  int runs = (width + CASCADE_MOMENT_RUN - 1) / CASCADE_MOMENT_RUN, item = get_global_id (0);
  int y = item / runs, begin = item % runs * CASCADE_MOMENT_RUN;
  uint sum = 0, squares = 0;

  if (y >= height)
    return;
  for (int x = begin; x < min (begin + CASCADE_MOMENT_RUN, width); x++) {
    uint value = luma[y * stride + x];

    sum += value;
    squares += value * value;
  }
  moments[item] = (uint2) (sum, squares);
}
