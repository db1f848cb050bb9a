/* The remaining stages of the scan, shaped for GPUs. Survivors are few, and crowd around faces, so
 * a whole group takes one at a time: it integrates that window again, and each lane walks its share
 * of a stage's trees. The host defines WINDOW_WIDTH, WINDOW_HEIGHT, LBP, TILTED and TREES.
 *
 * Nodes are four arrays of n_nodes uint4, so that neighbouring lanes read neighbouring words:
 *
 *   0  corners 0 to 7, as 16-bit byte offsets
 *   1  Haar: corners 8 to 11, weights 2 and 0.  LBP: corners 8 to 15
 *   2  weight 1, threshold, high, low
 *   3  next going right, next going left, and the root of the tree with this index */

#define WIDTH
#include "kernels/cascade/window.h"

#define COLUMNS (WINDOW_WIDTH + 1)
#define ROWS (WINDOW_HEIGHT + 1)
#define PITCH (COLUMNS | 1)
#define AT(x, y) ((y) *PITCH + (x))
#include "kernels/cascade/local-integral.h"

#define LANES CASCADE_LANES

INLINE void
integrate (__local int *image, __global const uchar *pixels, int stride, int lane)
{
  for (int x = lane; x < WINDOW_WIDTH; x += LANES) {
    int sum = image[AT (x + 1, 0)] = 0;

#pragma unroll
    for (int y = 0; y < WINDOW_HEIGHT; y++)
      image[AT (x + 1, y + 1)] = sum += pixels[y * stride + x];
  }
  barrier (CLK_LOCAL_MEM_FENCE);
  for (int y = lane; y < ROWS; y += LANES) {
    int sum = image[AT (0, y)] = 0;

    /* No unroll pragma: with it, PoCL 3.1 miscompiles this for AVX-512. */
    for (int x = 1; x < COLUMNS; x++)
      image[AT (x, y)] = sum += image[AT (x, y)];
  }
  barrier (CLK_LOCAL_MEM_FENCE);
#if TILTED
  tilt (image, lane, LANES);
  barrier (CLK_LOCAL_MEM_FENCE);
#endif
}

#define CORNER(offset) (*(__local const int *) ((__local const char *) image + (offset)))
#define PAIR(word) CORNER ((word) &0xffff), CORNER ((word) >> 16)

INLINE float
rect_sum (__local const int *image, uint2 corners)
{
  const int c[4] = { PAIR (corners.x), PAIR (corners.y) };

  return RECT_SUM (c[0], c[1], c[2], c[3]);
}

INLINE bool
goes_left (
    __local const int *image, uint4 a, uint4 b, uint4 c, float norm, __global const uint *subset)
{
#if LBP
  const int corners[16] = { PAIR (a.x), PAIR (a.y), PAIR (a.z), PAIR (a.w), PAIR (b.x), PAIR (b.y),
    PAIR (b.z), PAIR (b.w) };

  return in_subset (subset, lbp_code (corners));
#else
  float value = as_float (b.w) * rect_sum (image, a.lo) + as_float (c.x) * rect_sum (image, a.hi);

  if (b.z)
    value += as_float (b.z) * rect_sum (image, b.lo);
  return value * norm < as_float (c.y);
#endif
}

/* The sum over the group, in every lane. */
INLINE int2
total (int2 value, __local int2 *shared, int lane)
{
#if CVCL_PTX >= 80
  int high, low;

  __asm__ volatile("redux.sync.add.s32 %0, %1, -1;" : "=r"(high) : "r"(value.x));
  __asm__ volatile("redux.sync.add.s32 %0, %1, -1;" : "=r"(low) : "r"(value.y));
  return (int2) (high, low);
#else
  shared[lane] = value;
  barrier (CLK_LOCAL_MEM_FENCE);
  if (lane < 4) {
    for (int i = 4; i < LANES; i += 4)
      value += shared[lane + i];
    shared[LANES + lane] = value;
  }
  barrier (CLK_LOCAL_MEM_FENCE);
  return shared[LANES] + shared[LANES + 1] + shared[LANES + 2] + shared[LANES + 3];
#endif
}

INLINE bool
is_visited (__global const uint *row, int x)
{
  int word = x / 32, run = failures_before (row[word], x % 32);

  /* A run that reaches the start of a word goes on in the one before. */
  while (word > 0 && run == x - 32 * word)
    run += failures_before (row[--word], 32);
  return run % 2 == 0;
}

/* Grid: enough groups to fill the device; each takes survivors until none is left. */
GROUP_SIZE (LANES, 1)
__kernel void
cascade_survivors (__global const uchar *restrict canvas,
    __global const CascadeLevel *restrict levels, __global const uint *restrict failure_map,
    __global const CascadeSurvivor *restrict survivors, uint max_survivors,
    __global const CascadeStage *restrict stages, int first_stage, int n_stages,
    __global const uint4 *restrict nodes, int n_nodes, __global const uint *restrict subsets,
    __global CascadeCounts *counts, uint max_hits)
{
  __local int image[PLANE * (1 + TILTED)];
  __local int2 shared[LANES + 4];
  __local uint next_job;
  const int lane = get_local_id (0);
  const uint n_survivors = min (counts->survivors, max_survivors);

  for (uint job = get_group_id (0); job < n_survivors;) {
    const CascadeSurvivor survivor = survivors[job];
    const CascadePlace place = survivor.place;
    const CascadeLevel level = levels[place.level];
    uint claimed = lane == 0 ? atomic_inc (&counts->next_job) : 0;
    bool alive =
        is_visited (failure_map + level.failures + place.y * ((level.columns + 31) / 32), place.x);

    integrate (image, canvas + level.offset + (place.y * level.stride + place.x) * level.step,
        level.stride, lane);
    for (int s = first_stage; s < n_stages && alive; s++) {
      const CascadeStage stage = stages[s];
      int2 sum = 0;

      for (int tree = stage.first_tree + lane; tree < stage.end_tree; tree += LANES) {
        int n = TREES ? nodes[3 * n_nodes + tree].z : tree;

        do {
          uint4 c = nodes[2 * n_nodes + n];
          bool left = goes_left (image, nodes[n], nodes[n_nodes + n], c, survivor.norm,
              subsets + CASCADE_SUBSET_WORDS * n);

          sum += left ? as_int2 (c.hi) : 0;
          n = !TREES ? 0 : left ? nodes[3 * n_nodes + n].y : nodes[3 * n_nodes + n].x;
        } while (n);
      }
      sum = total (sum, shared, lane);
      alive = STAGE_PASSED (sum.x + stage.high, sum.y + stage.low, stage.low_bits);
    }

    if (lane == 0) {
      uint slot = alive ? atomic_inc (&counts->hits) : max_hits;

      if (slot < max_hits)
        ((__global CascadePlace *) (counts + 1))[slot] = place;
      next_job = get_num_groups (0) + claimed;
    }
    barrier (CLK_LOCAL_MEM_FENCE);
    job = next_job;
  }
}
