/* Finds the extrema of the differences of Gaussians in all octaves, refines them, and appends the
 * keys of those that pass the tests for contrast and edges.
 *
 *   LAYERS  the number of searched layers */

#include "kernels/sift/fit.h"

#define MAX_STEPS 5

typedef struct {
  __global const float *pyramid;
  __global uint *tally;
  __global ulong *keys;
} Blocks;

/* Several extrema may lead to one pixel, and then to the very same keypoint. The first claims it.
 */
INLINE void
append (Blocks blocks, const SiftSearch *search, uint at, float response)
{
  uint claim = at - search->plane, bit = 1U << claim % 32;

  if (atomic_or (&blocks.tally[search->claims + claim / 32], bit) & bit)
    return;

  uint slot = atomic_inc (&blocks.tally[SIFT_TALLY_KEYPOINTS]);
  if (slot < search->max_keypoints)
    blocks.keys[slot] = make_key (response, at);
}

INLINE void
refine (Blocks blocks, const SiftSearch *search, SiftOctave octave, int x, int y, int layer)
{
  for (int step = 0; step < MAX_STEPS; step++) {
    uint at = layer * search->plane + octave.offset + y * octave.stride + x;
    Fit fit = fit_quadratic (blocks.pyramid + at, octave.stride, search->plane);
    float3 size = fabs (fit.offset);

    if (size.x < 0.5f && size.y < 0.5f && size.z < 0.5f) {
      if (fit.response >= search->min_response && fit.determinant > 0 &&
          fit.trace * fit.trace < search->max_edge * fit.determinant)
        append (blocks, search, at, fit.response);
      return;
    }
    if (!(size.x + size.y + size.z < 1e6f))
      return;

    x += (int) rint (fit.offset.x);
    y += (int) rint (fit.offset.y);
    layer += (int) rint (fit.offset.z);
    if (layer < 1 || layer > LAYERS || x < SIFT_BORDER || x >= octave.width - SIFT_BORDER ||
        y < SIFT_BORDER || y >= octave.height - SIFT_BORDER)
      return;
  }
}

#if CVCL_GPU

#define ROWS SIFT_EXTREMA_ROWS

/* For each searched layer: a pixel's difference, and the range over the 3 x 3 differences that lie
 * around it in its row and across the layers. */
typedef struct {
  float own[LAYERS], high[LAYERS], low[LAYERS];
} Slice;

INLINE Slice
load_slice (__global const float *pixel, uint plane)
{
  float own[LAYERS + 2], high[LAYERS + 2], low[LAYERS + 2];
  float3 below = (float3) (pixel[-1], pixel[0], pixel[1]);
  Slice slice;

#pragma unroll
  for (int i = 0; i < LAYERS + 2; i++) {
    pixel += plane;

    float3 above = (float3) (pixel[-1], pixel[0], pixel[1]), d = above - below;
    own[i] = d.y;
    high[i] = fmax (fmax (d.x, d.z), d.y);
    low[i] = fmin (fmin (d.x, d.z), d.y);
    below = above;
  }
#pragma unroll
  for (int i = 0; i < LAYERS; i++) {
    slice.own[i] = own[i + 1];
    slice.high[i] = fmax (fmax (high[i], high[i + 1]), high[i + 2]);
    slice.low[i] = fmin (fmin (low[i], low[i + 1]), low[i + 2]);
  }
  return slice;
}

/* Grid: a group for each SIFT_EXTREMA_GROUP x ROWS pixels. An item walks down a column and notes
 * its extrema as bits, so that the lanes of a warp refine theirs together afterwards. */
__kernel
GROUP_SIZE (SIFT_EXTREMA_GROUP, 1) void sift_extrema (__global const float *restrict pyramid,
    SiftSearch search, __global uint *tally, __global ulong *keys)
{
  Tile tile = tile_of_group (search.first, SIFT_EXTREMA_GROUP, ROWS, false);
  SiftOctave octave = tile.octave;
  int x = tile.left + get_local_id (0), top = max (tile.top, SIFT_BORDER);
  int bottom = min (tile.top + ROWS, octave.height - SIFT_BORDER);

  if (x < SIFT_BORDER || x >= octave.width - SIFT_BORDER || top >= bottom)
    return;

  __global const float *pixel = pyramid + (octave.offset + top * octave.stride + x);
  Slice above = load_slice (pixel - octave.stride, search.plane);
  Slice here = load_slice (pixel, search.plane);
  ulong found = 0;

#pragma unroll 1
  for (int row = 0; row < bottom - top; row++) {
    Slice below = load_slice (pixel += octave.stride, search.plane);
    uint layers = 0;

#pragma unroll
    for (int i = 0; i < LAYERS; i++) {
      float high = fmax (fmax (above.high[i], here.high[i]), below.high[i]);
      float low = fmin (fmin (above.low[i], here.low[i]), below.low[i]);
      float own = here.own[i];

      layers |= (uint) ((fabs (own) > search.min_difference) & (own == (own > 0 ? high : low)))
          << i;
    }
    found |= (ulong) layers << row * LAYERS;
    above = here;
    here = below;
  }

  while (found) {
    int bit = 63 - clz (found);

    found ^= 1UL << bit;
    refine (
        (Blocks){ pyramid, tally, keys }, &search, octave, x, top + bit / LAYERS, 1 + bit % LAYERS);
  }
}

#else

#define COLUMNS SIFT_CPU_COLUMNS

/* One row of a tile's differences, with eight more pixels on either side. */
typedef union {
  float8 blocks[LAYERS + 2][COLUMNS / 8 + 2];
  float pixels[LAYERS + 2][COLUMNS + 16];
} Row;

INLINE void
load_row (Row *row, __global const float *left, int from, int to, long stride, long plane)
{
  for (long x = from; x < to; x += 8) {
    float8 below = *(__global const float8 *) (left + x);

    fetch_early (left + stride + x);
#pragma unroll
    for (int i = 0; i < LAYERS + 2; i++) {
      float8 above = *(__global const float8 *) (left + (i + 1) * plane + x);

      fetch_early (left + (i + 1) * plane + stride + x);
      row->blocks[i][x / 8 + 1] = above - below;
      below = above;
    }
  }
}

/* any(), without a branch for each lane. */
INLINE bool
any_lane (int8 mask)
{
  long2 halves = as_long2 (mask.lo | mask.hi);

  return halves.x | halves.y;
}

/* The largest of `peak` and three neighbouring differences, after flipping their signs. */
INLINE float8
raise_peak (float8 peak, const float *centre, int8 flip)
{
#pragma unroll
  for (int i = -1; i <= 1; i++) {
    float8 value = as_float8 (as_int8 (LOAD (__private, float, 8, centre + i)) ^ flip);

    peak = value > peak ? value : peak;
  }
  return peak;
}

/* Which of eight pixels, from index `at` of the middle row, are extrema. */
INLINE int8
find_extrema (Row *const *rows, int layer, long at, float min_difference)
{
  float8 own = rows[1]->blocks[layer][at / 8], size = fabs (own);
  int8 flip = as_int8 (own) & INT_MIN, found = size > min_difference;

  if (!any_lane (found))
    return 0;

  float8 peak = size;
#pragma unroll
  for (int y = 0; y < 3; y++)
    found &= raise_peak (peak, rows[y]->pixels[layer] + at, flip) == size;
  found &= as_float8 (as_int8 (rows[1]->blocks[layer - 1][at / 8]) ^ flip) <= size;
  found &= as_float8 (as_int8 (rows[1]->blocks[layer + 1][at / 8]) ^ flip) <= size;
  if (!any_lane (found))
    return 0;

  for (int y = 0; y < 3; y++) {
    peak = raise_peak (peak, rows[y]->pixels[layer - 1] + at, flip);
    peak = raise_peak (peak, rows[y]->pixels[layer + 1] + at, flip);
  }
  return found & (peak == size);
}

/* Grid: an item for each COLUMNS x SIFT_CPU_ROWS pixels. */
__kernel GROUP_SIZE (1, 1) void sift_extrema (__global const float *restrict pyramid,
    SiftSearch search, __global uint *tally, __global ulong *keys)
{
  Tile tile = tile_of_group (search.first, COLUMNS, SIFT_CPU_ROWS, false);
  SiftOctave octave = tile.octave;
  int top = max (tile.top, SIFT_BORDER);
  int bottom = min (tile.top + SIFT_CPU_ROWS, octave.height - SIFT_BORDER);
  int columns = min (COLUMNS, octave.width - SIFT_BORDER - tile.left);
  Row ring[3];

  if (columns <= 0)
    return;
  for (int y = top - 2; y < bottom; y++) {
    Row *rows[3] = { &ring[(y + 2) % 3], &ring[y % 3], &ring[(y + 1) % 3] };

    load_row (rows[2], pyramid + (octave.offset + (y + 1) * octave.stride + tile.left), -8,
        columns + 1, octave.stride, search.plane);
    for (int layer = 1; y >= top && layer <= LAYERS; layer++)
      for (long block = 0; block < columns; block += 8) {
        int8 found = find_extrema (rows, layer, block + 8, search.min_difference);
        int lanes[8];

        if (!any_lane (found))
          continue;
        vstore8 (found, 0, lanes);
        for (int i = 0; i < min (8, columns - (int) block); i++)
          if (lanes[i] && tile.left + block + i >= SIFT_BORDER)
            refine (
                (Blocks){ pyramid, tally, keys }, &search, octave, tile.left + block + i, y, layer);
      }
  }
}

#endif
