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
  uint at = key_index (key), layer = at / search->plane, within = at - layer * search->plane;
  SiftOctave octave = search->first;

  while (within >= sift_next_octave (octave).offset)
    octave = sift_next_octave (octave);
  within -= octave.offset;

  float3 offset = fit_quadratic (pyramid + at, octave.stride, search->plane).offset;
  SiftSite site = { at, within % octave.stride, within / octave.stride, octave.width, octave.height,
    octave.stride, search->sigma * exp2 ((layer + offset.z) / search->layers) };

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

/* Two equal bins make one peak, and a level histogram gives the angle 0: every keypoint yields a
 * point, so the strongest N keypoints hold the strongest N points. */
INLINE void
write_angles (__local const float *bins, __global SiftKeypoint *keypoints, uint index,
    __global uint *tally)
{
  __global SiftKeypoint *keypoint = keypoints + index;
  float highest = 0, before = bins[BINS - 1], here = bins[0];
  uint count = 0;

  for (int i = 0; i < BINS; i++)
    highest = fmax (highest, bins[i]);
  for (int i = 0; i < BINS; i++) {
    float after = bins[i + 1 < BINS ? i + 1 : 0];

    if (here >= PEAK_RATIO * highest && here > before && here >= after) {
      float turn = (i + 0.5f * (before - after) / ((before - here) + (after - here))) / BINS;

      keypoint->turns[count++] = turn < 0 ? turn + 1 : turn;
    }
    before = here;
    here = after;
  }
  if (count == 0)
    keypoint->turns[count++] = 0;
  keypoint->n_angles = count;
  atomic_add (&tally[SIFT_TALLY_ANGLES + index / SIFT_LIST_GROUP], count);
}

#if CVCL_GPU

/* Grid: any number of groups, each taking a keypoint at a time. The histogram is summed in
 * integers, so the order of the additions does not matter. */
__kernel GROUP_SIZE (SIFT_ORIENT_GROUP, 1) void
sift_orient (__global const float *restrict pyramid, SiftSearch search, __global uint *tally,
    __global const ulong *keys, __global SiftKeypoint *keypoints)
{
  __local uint copies[BINS * COPIES];
  __local float bins[BINS], smoothed[BINS];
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
      Gradient gradient = gradient_at (pyramid + site.at + (y * site.stride + x), site.stride, 1);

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
    if (item < BINS)
      smoothed[item] = smooth (bins, item);
    barrier (CLK_LOCAL_MEM_FENCE);
    if (item == 0)
      write_angles (smoothed, keypoints, index, tally);
  }
}

#else

INLINE void
gather_directions (__global const float *pyramid, SiftSite site, __local float *bins)
{
  Window window = orientation_window (site);
  float falloff = orientation_falloff (site), copies[BINS][COPIES] = { { 0 } };

  for (int y = window.top; y <= window.bottom; y++)
    for (int left = window.left; left <= window.right; left += 8) {
      floats x = left + LANE_OFFSETS;
      Gradient gradient = gradient_at (
          pyramid + site.at + (y * site.stride + left), site.stride, x <= (float) window.right);
      float weights[8];
      int targets[8];

      vstore8 (gradient.magnitude * decay ((x * x + (float) (y * y)) * falloff), 0, weights);
      vstore8 (nearest_bin (gradient.turn), 0, targets);
#pragma unroll
      for (int i = 0; i < 8; i++)
        copies[(uint) targets[i]][i] += weights[i];
    }

  for (int i = 0; i < BINS; i++) {
    float4 sum = vload4 (0, copies[i]) + vload4 (1, copies[i]);

    bins[i] = (sum.x + sum.z) + (sum.y + sum.w);
  }
}

/* Grid: an item for each SIFT_CPU_RUN keypoints. */
__kernel GROUP_SIZE (1, 1) void
sift_orient (__global const float *restrict pyramid, SiftSearch search, __global uint *tally,
    __global const ulong *keys, __global SiftKeypoint *keypoints)
{
  __local float bins[BINS], smoothed[BINS];
  uint first = get_global_id (0) * SIFT_CPU_RUN;
  uint end = min (first + SIFT_CPU_RUN, count_keypoints (tally, &search));

  for (uint index = first; index < end; index++) {
    SiftSite site = locate (pyramid, &search, keys[index], keypoints + index);
    Window window = orientation_window (site);

    for (int y = window.top - 1; y <= window.bottom + 1; y++)
      fetch_span (pyramid + site.at + y * site.stride, window.left, window.right);
  }
  for (uint index = first; index < end; index++) {
    gather_directions (pyramid, keypoints[index].site, bins);
    for (int i = 0; i < BINS; i++)
      smoothed[i] = smooth (bins, i);
    write_angles (smoothed, keypoints, index, tally);
  }
}

#endif

/* Writes a patch and a point (five floats, after the totals) for each angle.
 * Grid: an item for each keypoint that there is room for. */
__kernel GROUP_SIZE (SIFT_LIST_GROUP, 1) void
sift_list (SiftSearch search, __global const uint *tally, __global const SiftKeypoint *keypoints,
    __global SiftPatch *patches, __global SiftTotals *totals)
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
    float angle = 360 * (1 - keypoint->turns[i]);

    patches[slot] = (SiftPatch){ keypoint->site, keypoint->turns[i] };
    point[0] = keypoint->x;
    point[1] = keypoint->y;
    point[2] = keypoint->size;
    point[3] = angle < 360 ? angle : 0;
    point[4] = keypoint->response;
  }
}
