/* Finds the extrema of the differences of Gaussians in all octaves, refines them, and appends the
 * keys of those that pass the tests for contrast and edges.
 *
 *   LAYERS  the number of searched layers */

#include "kernels/primitives/bits.h"
#include "kernels/primitives/group.h"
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

INLINE bool
is_searched (SiftOctave octave, int x, int y, int layer)
{
  return layer >= 1 && layer <= LAYERS && x >= SIFT_BORDER && x < octave.width - SIFT_BORDER &&
      y >= SIFT_BORDER && y < octave.height - SIFT_BORDER;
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
    if (!is_searched (octave, x, y, layer))
      return;
  }
}

#if CVCL_GPU

/* Whether a pixel's difference is at least as far from 0, on its own side, as those in the square
 * that reaches `reach` pixels around it in its own layer and the two next to it. */
INLINE bool
is_extremum (__global const float *pixel, long stride, long plane, int reach, float min_difference)
{
  float own = difference_at (pixel, plane), low = own, high = own;

#pragma unroll
  for (int layer = -1; layer <= 1; layer++)
#pragma unroll
    for (int y = -reach; y <= reach; y++)
#pragma unroll
      for (int x = -reach; x <= reach; x++) {
        float other = difference_at (pixel + (x + y * stride + layer * plane), plane);

        low = fmin (low, other);
        high = fmax (high, other);
      }
  return fabs (own) > min_difference && own == (own > 0 ? high : low);
}

INLINE void
examine (Blocks blocks, const SiftSearch *search, uint at)
{
  Spot spot = spot_at (search, at);

  if (is_searched (spot.octave, spot.x, spot.y, spot.layer) &&
      is_extremum (
          blocks.pyramid + at, spot.octave.stride, search->plane, 1, search->min_difference))
    refine (blocks, search, spot.octave, spot.x, spot.y, spot.layer);
}

#define GROUP SIFT_EXTREMA_GROUP
#define WORDS SIFT_EXTREMA_WORDS
#define ROOM (4 * GROUP)

/* Indices into the pyramid. */
typedef struct {
  uint marked[ROOM], promising[ROOM], n_promising;
} Lists;

/* Each pixel read is a miss of the caches, so the layers above and below a mark come first. About a
 * quarter pass, and those are packed together for the longer tests. All items take part. */
INLINE void
examine_marked (Blocks blocks, const SiftSearch *search, __local Lists *lists, uint count)
{
  uint item = get_local_id (0);
  bool passed[ROOM / GROUP];

  if (item == 0)
    lists->n_promising = 0;
  barrier (CLK_LOCAL_MEM_FENCE);
#pragma unroll
  for (uint i = 0; i < ROOM / GROUP; i++)
    passed[i] = is_extremum (blocks.pyramid + lists->marked[min (item + i * GROUP, count - 1)], 0,
        search->plane, 0, search->min_difference);
#pragma unroll
  for (uint i = 0; i < ROOM / GROUP; i++)
    if (passed[i] && item + i * GROUP < count)
      lists->promising[atomic_inc (&lists->n_promising)] = lists->marked[item + i * GROUP];
  barrier (CLK_LOCAL_MEM_FENCE);
  for (uint i = item; i < lists->n_promising; i += GROUP)
    examine (blocks, search, lists->promising[i]);
  barrier (CLK_LOCAL_MEM_FENCE);
}

/* Grid: an item for each WORDS words of marks (see marks.h). Marks crowd together, so a group takes
 * its words from all over the pyramid, and lists the marks before it shares them out. */
__kernel
GROUP_SIZE (GROUP, 1) void sift_extrema (__global const float *restrict pyramid, SiftSearch search,
    __global uint *tally, __global ulong *keys)
{
  __local Lists lists;
  __local uint scratch[GROUP];
  uint first = get_global_id (0), step = get_global_size (0), words[WORDS], count = 0, total;

#pragma unroll
  for (uint i = 0; i < WORDS; i++) {
    uint index = search.marks + first + i * step;

    words[i] = index < search.tally_words ? tally[index] : 0;
    count += popcount (words[i]);
  }

  uint earlier = group_scan (count, scratch, &total);
  for (uint done = 0; done < total; done += ROOM) {
    uint slot = earlier - done;

#pragma unroll
    for (uint i = 0; i < WORDS; i++)
      for (uint bits = words[i]; bits; bits &= bits - 1, slot++)
        if (slot < ROOM)
          lists.marked[slot] = search.plane + 32 * (first + i * step) + lowest_bit (bits);
    examine_marked (
        (Blocks){ pyramid, tally, keys }, &search, &lists, min (total - done, (uint) ROOM));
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
