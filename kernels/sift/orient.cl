/* From the sorted keys to the list of points: one for each dominant direction of each keypoint. */

#include "kernels/primitives/group.h"
#include "kernels/sift/fit.h"
#include "kernels/sift/gradients.h"

#define BINS 36
#define COPIES 8 /* of each bin, so that neighbouring pixels do not wait for each other */
#define PEAK_RATIO 0.8f
#define WINDOW_SIGMA 1.5f

INLINE uint
count_keypoints (__global const uint *tally, const SiftSearch *search)
{
  return min (tally[SIFT_TALLY_KEYPOINTS], min (search->max_keypoints, search->max_points));
}

/* Returns the site of a key. If `keypoint` is given, fills in all of it but the angles. */
INLINE SiftSite
locate (__global const float *pyramid, const SiftSearch *search, ulong key,
    __global SiftKeypoint *keypoint)
{
  uint at = key_index (key);
  Spot spot = spot_at (search, at);
  SiftOctave octave = spot.octave;

  /* The compiler may round this fit otherwise than the one that accepted the keypoint. */
  float3 offset =
      fmin (fmax (fit_quadratic (pyramid + at, octave.stride, search->plane).offset, -0.5f), 0.5f);
  SiftSite site = { at, spot.x, spot.y, octave.width, octave.height, octave.stride,
    search->sigma * exp2 ((spot.layer + offset.z) / search->layers) };

  if (keypoint) {
    float unit = search->unit * (1 << octave.index);

    keypoint->site = site;
    keypoint->x = (site.x + offset.x) * unit + search->origin;
    keypoint->y = (site.y + offset.y) * unit + search->origin;
    keypoint->size = 2 * site.sigma * unit;
    keypoint->response = key_response (key);
  }
  return site;
}

INLINE Window
orientation_window (SiftSite site)
{
  return window_around (site, (int) rint (3 * WINDOW_SIGMA * site.sigma));
}

INLINE float
orientation_falloff (SiftSite site)
{
  return 1 / (2 * WINDOW_SIGMA * WINDOW_SIGMA * site.sigma * site.sigma);
}

INLINE ints
nearest_bin (floats turn)
{
  ints bin = TO_INTS (turn * BINS + 0.5f);

  return bin >= BINS ? 0 : bin;
}

INLINE float
smooth (__local const float *bins, int i)
{
  return bins[(i + BINS - 2) % BINS] + bins[(i + 2) % BINS] +
      4 * (bins[(i + BINS - 1) % BINS] + bins[(i + 1) % BINS]) + 6 * bins[i];
}

/* The angle of the peak at a bin, or -1 if there is none. Two equal bins make one peak. */
INLINE float
peak_at (__local const float *bins, int i, float highest)
{
  float before = bins[(i + BINS - 1) % BINS], here = bins[i], after = bins[(i + 1) % BINS];

  if (here < PEAK_RATIO * highest || here <= before || here < after)
    return -1;

  float turn = (i + 0.5f * (before - after) / ((before - here) + (after - here))) * (1.0f / BINS);
  return turn < 0 ? turn + 1 : turn;
}

/* A level histogram gives the angle 0. Thus every keypoint yields a point, and the strongest N
 * keypoints hold the strongest N points. */
INLINE void
close_angles (__global SiftKeypoint *keypoints, uint index, uint n_angles, __global uint *tally)
{
  if (n_angles == 0)
    keypoints[index].turns[n_angles++] = 0;
  keypoints[index].n_angles = n_angles;
  atomic_add (&tally[SIFT_TALLY_ANGLES + index / SIFT_LIST_GROUP], n_angles);
}

#if CVCL_GPU

/* Grid: any number of groups, each taking a keypoint at a time. The histogram is summed in
 * integers, so the order of the additions does not matter. */
__kernel
GROUP_SIZE (SIFT_ORIENT_GROUP, 1) void sift_orient (__global const float *restrict pyramid,
    SiftSearch search, __global uint *tally, __global const ulong *keys,
    __global SiftKeypoint *keypoints)
{
  __local uint copies[BINS * COPIES];
  __local float bins[BINS], smoothed[SIFT_ORIENT_GROUP];
  uint count = count_keypoints (tally, &search);
  int item = get_local_id (0);

  for (uint index = get_group_id (0); index < count; index += get_num_groups (0)) {
    SiftSite site = locate (pyramid, &search, keys[index], item == 0 ? keypoints + index : 0);
    Window window = orientation_window (site);
    int columns = window.right - window.left + 1, area = columns * (window.bottom - window.top + 1);
    float falloff = orientation_falloff (site), scale = 0x1p31f / MAX_MAGNITUDE / area;
    float per_column = 1.0f / columns;

    for (int i = item; i < BINS * COPIES; i += SIFT_ORIENT_GROUP)
      copies[i] = 0;
    barrier (CLK_LOCAL_MEM_FENCE);

    for (int i = item; i < area; i += SIFT_ORIENT_GROUP) {
      int row = (int) ((i + 0.5f) * per_column);
      int x = window.left + i - row * columns, y = window.top + row;
      Gradient gradient = gradient_at (pyramid + site.at + (y * site.stride + x), site.stride);

      atomic_add (&copies[nearest_bin (gradient.turn) * COPIES + item % COPIES],
          (uint) (gradient.magnitude * scale * decay ((x * x + y * y) * falloff) + 0.5f));
    }
    barrier (CLK_LOCAL_MEM_FENCE);

    if (item < BINS) {
      uint sum = 0;

      for (int i = 0; i < COPIES; i++)
        sum += copies[item * COPIES + i];
      bins[item] = sum;
    }
    barrier (CLK_LOCAL_MEM_FENCE);

    smoothed[item] = item < BINS ? smooth (bins, item) : 0;

    float highest = group_max_float (smoothed[item], (__local float *) copies);
    float turn = item < BINS ? peak_at (smoothed, item, highest) : -1;
    uint n_angles, slot = group_scan (turn >= 0, copies, &n_angles);

    if (turn >= 0)
      keypoints[index].turns[slot] = turn;
    if (item == 0)
      close_angles (keypoints, index, n_angles, tally);
  }
}

#else

INLINE void
add_pack (Pack *pack, int count, float falloff, float (*copies)[COPIES], Lookahead *ahead)
{
  int blocks = close_pack (pack, count, ahead);

  for (int i = 0; i < blocks; i++) {
    look_further (ahead);
    pack->first[i] *= decay ((pack->x[i] * pack->x[i] + pack->y[i] * pack->y[i]) * falloff);
    pack->second[i] = as_float8 (nearest_bin (pack->second[i]));
  }
  for (int i = 0; i < blocks; i++)
#pragma unroll
    for (int j = 0; j < 8; j++)
      copies[as_uint (((float *) &pack->second[i])[j])][j] += ((float *) &pack->first[i])[j];
}

INLINE void
gather_directions (__global const float *pyramid, SiftSite site, SiftSite next, __local float *bins)
{
  Lookahead ahead = look_at (pyramid + next.at, next.stride, orientation_window (next));
  Window window = orientation_window (site);
  float copies[BINS][COPIES] = { { 0 } };
  Pack pack;

  for (int y = window.top, count = 0; y <= window.bottom; y++) {
    count = pack_row (&pack, count, pyramid + site.at, site.stride, y, window.left, window.right);
    if (count >= PACK_ENOUGH || y == window.bottom) {
      add_pack (&pack, count, orientation_falloff (site), copies, &ahead);
      count = 0;
    }
  }
  for (int i = 0; i < BINS; i++)
    bins[i] = sum_lanes (LOAD (__private, float, 8, copies[i]));
}

/* Grid: an item for each SIFT_CPU_RUN keypoints. */
__kernel GROUP_SIZE (1, 1) void sift_orient (__global const float *restrict pyramid,
    SiftSearch search, __global uint *tally, __global const ulong *keys,
    __global SiftKeypoint *keypoints)
{
  __local float bins[BINS], smoothed[BINS];
  uint first = get_global_id (0) * SIFT_CPU_RUN;
  uint end = min (first + SIFT_CPU_RUN, count_keypoints (tally, &search));

  for (uint index = first; index < end; index++)
    locate (pyramid, &search, keys[index], keypoints + index);
  for (uint index = first; index < end; index++) {
    float highest = 0;
    uint n_angles = 0;

    gather_directions (
        pyramid, keypoints[index].site, keypoints[min (index + 1, end - 1)].site, bins);
#pragma unroll
    for (int i = 0; i < BINS; i++) {
      smoothed[i] = smooth (bins, i);
      highest = smoothed[i] > highest ? smoothed[i] : highest;
    }
    for (int i = 0; i < BINS; i++) {
      float turn = peak_at (smoothed, i, highest);

      if (turn >= 0)
        keypoints[index].turns[n_angles++] = turn;
    }
    close_angles (keypoints, index, n_angles, tally);
  }
}

#endif

/* Writes a patch and a point (five floats, after the totals) for each angle.
 * Grid: an item for each keypoint that there is room for. */
__kernel
GROUP_SIZE (SIFT_LIST_GROUP, 1) void sift_list (SiftSearch search, __global const uint *tally,
    __global const SiftKeypoint *keypoints, __global SiftPatch *patches,
    __global SiftTotals *totals)
{
  __local uint scratch[SIFT_LIST_GROUP];
  uint count = count_keypoints (tally, &search), index = get_global_id (0), earlier = 0, own;
  uint group = get_group_id (0), last_group = (max (count, 1U) - 1) / SIFT_LIST_GROUP;

  if (group > last_group)
    return;
  for (uint i = get_local_id (0); i < group; i += SIFT_LIST_GROUP)
    earlier += tally[SIFT_TALLY_ANGLES + i];
  earlier = group_sum_uint (earlier, scratch);

  __global const SiftKeypoint *keypoint = keypoints + index;
  uint n_angles = index < count ? keypoint->n_angles : 0;
  uint slot = earlier + group_scan (n_angles, scratch, &own);

  if (group == last_group && get_local_id (0) == 0)
    *totals = (SiftTotals){ tally[SIFT_TALLY_KEYPOINTS], earlier + own };
  for (uint i = 0; i < n_angles && slot < search.max_points; i++, slot++) {
    __global float *point = (__global float *) (totals + 1) + 5 * slot;
    float turn = keypoint->turns[i], angle = 360 * (1 - turn);

    patches[slot] = (SiftPatch){ keypoint->site, turn, cospi (2 * turn), sinpi (2 * turn) };
    point[0] = keypoint->x;
    point[1] = keypoint->y;
    point[2] = keypoint->size;
    point[3] = angle < 360 ? angle : 0;
    point[4] = keypoint->response;
  }
}
