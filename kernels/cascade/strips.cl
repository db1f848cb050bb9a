/* The whole scan from tables, shaped for GPUs: one small program that serves any cascade.
 *
 * A launch works on a sheet of strips, each some rows of windows across a level, and the strip is
 * the grid's second index. The integral images are in global memory, a plane after the other: sums,
 * squares, then tilted sums. They wrap around, which no rectangle in a window notices. */

#define WIDTH
#include "kernels/cascade/window.h"

typedef struct {
  CascadeStrip strip;
  CascadeLevel level;
  __global int *image;
  int pitch;
} Place;

#define SHEET \
  __global const CascadeStrip *strips, int first_strip, __global const CascadeLevel *levels, \
      __global int *sheet, int plane
#define PLACE place_of (strips[first_strip + get_global_id (1)], levels, sheet)

INLINE Place
place_of (CascadeStrip strip, __global const CascadeLevel *levels, __global int *sheet)
{
  return (Place){ strip, levels[strip.level], sheet + strip.offset, levels[strip.level].width + 1 };
}

/* Grid: an item per row of the integral image. */
GROUP_SIZE (CASCADE_STRIP_GROUP, 1)
__kernel void
cascade_sum_across (SHEET, __global const uchar *canvas)
{
  const Place at = PLACE;
  const int y = get_global_id (0);

  if (y >= at.strip.height)
    return;

  __global const uchar *pixels =
      canvas + at.level.offset + max (at.strip.y * at.level.step + y - 1, 0) * at.level.stride;
  __global int *row = at.image + y * at.pitch;
  uint sum = row[0] = 0, squares = row[plane] = 0;

  for (int x = 1; x < at.pitch; x++) {
    uint value = y > 0 ? pixels[x - 1] : 0;

    row[x] = sum += value;
    row[plane + x] = squares += value * value;
  }
}

/* Sums the rows' prefixes along the diagonals that go left or right, as tilt() in local-integral.h
 * does. Left comes first. Grid: an item per column. */
GROUP_SIZE (CASCADE_STRIP_GROUP, 1)
__kernel void
cascade_sum_diagonally (SHEET, int rightwards)
{
  const Place at = PLACE;
  int x = get_global_id (0);
  uint sum = 0;

  for (int y = 0; y < at.strip.height && x < at.pitch; y++) {
    __global int *cell = at.image + y * at.pitch;
    int left = x == 0 ? at.pitch - 1 : x - 1, right = x == at.pitch - 1 ? 0 : x + 1;

    if (y == 0) {
      cell[2 * plane + x] = 0;
    } else if (rightwards) {
      sum += cell[x];
      x = right;
      cell[2 * plane + x] -= sum;
    } else {
      x = left;
      cell[2 * plane + x] = sum += cell[x];
    }
  }
}

/* Grid: an item per column. */
GROUP_SIZE (CASCADE_STRIP_GROUP, 1)
__kernel void
cascade_sum_down (SHEET)
{
  const Place at = PLACE;
  const int x = get_global_id (0);
  uint sum = 0, squares = 0;

  for (int y = 1; y < at.strip.height && x < at.pitch; y++) {
    __global int *cell = at.image + y * at.pitch + x;

    cell[0] = sum += cell[0];
    cell[plane] = squares += cell[plane];
  }
}

typedef struct {
  __global const int *corner;
  int pitch, plane;
  float norm;
} Window;

/* A node's corners are offsets in an imagined image of fixed size. */
INLINE int
corner_at (Window window, int corner)
{
  uint x = (uint) corner % CASCADE_STRIP_SIDE, y = (uint) corner / CASCADE_STRIP_SIDE;

  return window.corner[y / CASCADE_STRIP_SIDE * 2 * window.plane +
      y % CASCADE_STRIP_SIDE * window.pitch + x];
}

INLINE float
rect_sum (Window window, __global const int *c)
{
  return RECT_SUM (corner_at (window, c[0]), corner_at (window, c[1]), corner_at (window, c[2]),
      corner_at (window, c[3]));
}

INLINE bool
goes_left (Window window, __global const CascadeNode *node, int lbp, __global const uint *subset)
{
  if (lbp) {
    int corners[16];

#pragma unroll
    for (int i = 0; i < 16; i++)
      corners[i] = corner_at (window, node->corner[i]);

    int code = lbp_code (corners);
    return subset[code >> 5] >> (code & 31) & 1;
  }

  float value = node->weight[0] * rect_sum (window, node->corner) +
      node->weight[1] * rect_sum (window, node->corner + 4);
  if (node->weight[2] != 0)
    value += node->weight[2] * rect_sum (window, node->corner + 8);
  return value * window.norm < node->threshold;
}

INLINE bool
passes (Window window, CascadeStage stage, __global const CascadeNode *nodes, int lbp,
    __global const uint *subsets)
{
  /* A tree's nodes lie together, and a walk goes forward. */
  for (int n = stage.first_node, next = 0; n < stage.end_node; n++) {
    if (!nodes[n].is_root && n != next)
      continue;

    bool left = goes_left (window, nodes + n, lbp, subsets + CASCADE_SUBSET_WORDS * n);
    stage.high += left ? nodes[n].high : 0;
    stage.low += left ? nodes[n].low : 0;
    next = nodes[n].next[left];
  }
  return STAGE_PASSED (stage.high, stage.low, stage.low_bits);
}

INLINE uint
inner_sum (__global const int *p, int pitch, int2 size)
{
  return RECT_SUM ((uint) p[pitch + 1], p[pitch + size.x - 1], p[(size.y - 1) * pitch + 1],
      p[(size.y - 1) * pitch + size.x - 1]);
}

enum {
  FLAT,
  FAILED,
  PASSED
};

/* OpenCV visits a window only if an even number straight to its left failed the first stage. */
INLINE bool
is_visited (__global const uchar *outcome, int x)
{
  int run = 0;

  while (run < x && outcome[-1 - run] == FAILED)
    run++;
  return run % 2 == 0;
}

/* Runs twice: for the first stage, whose outcomes it notes, and then for the rest.
 * Grid: an item per window. */
GROUP_SIZE (CASCADE_STRIP_GROUP, 1)
__kernel void
cascade_windows (SHEET, int rest, __global uchar *outcomes, __global const CascadeStage *stages,
    int n_stages, __global const CascadeNode *nodes, int lbp, __global const uint *subsets,
    int2 size, float max_norm, __global CascadeCounts *counts, uint max_hits)
{
  const Place at = PLACE;
  const int item = get_global_id (0), x = item % at.level.columns, y = item / at.level.columns;
  __global uchar *outcome = outcomes + at.strip.offset + item;

  if (y >= at.strip.rows || (rest && (*outcome != PASSED || !is_visited (outcome, x))))
    return;

  Window window = { at.image + (y * at.pitch + x) * at.level.step, at.pitch, plane, 0 };
  if (!lbp)
    window.norm =
        window_norm ((size.x - 2) * (size.y - 2), inner_sum (window.corner, at.pitch, size),
            inner_sum (window.corner + plane, at.pitch, size));

  bool tried = lbp || window.norm <= max_norm, alive = tried;
  for (int s = rest; s < (rest ? n_stages : 1) && alive; s++)
    alive = passes (window, stages[s], nodes, lbp, subsets);

  if (!rest) {
    *outcome = alive ? PASSED : tried ? FAILED : FLAT;
  } else if (alive) {
    uint slot = atomic_inc (&counts->hits);

    if (slot < max_hits)
      ((__global CascadePlace *) (counts + 1))[slot] =
          (CascadePlace){ at.strip.level, x, at.strip.y + y };
  }
}
