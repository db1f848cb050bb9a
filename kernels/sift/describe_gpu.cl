/* Descriptors on a GPU: a group sums a patch's histogram in local memory. */

#include "kernels/primitives/group.h"
#include "kernels/sift/samples.h"

#define GROUP SIFT_DESCRIBE_GROUP
#define LANES 8 /* items that share a row */
#define COPIES (GLOH ? 16 : 32) /* of each bin: with 32, every lane has its own bank */
#define OWNED ((LENGTH + GROUP - 1) / GROUP)

/* Adding 2^23 rounds a float to an integer in its low bits, far faster than a conversion. Its
 * exponent then piles up above the low 24 bits of a sum, where it is ignored. */
#define ROUNDER 0x1p23f
#define SUM_MASK 0xffffffU

/* The scale of gradients at which no copy of a bin outgrows SUM_MASK. A copy takes every LANES-th
 * pixel of some of the rows, in a region that is at most `width` across. */
INLINE float
integer_scale (const Frame *frame)
{
  float width = (GLOH ? 2 : 0.8f) * frame->radius + 1;
  float pixels = (width * (1.0f / LANES) + 1) * (width * ((float) LANES / COPIES) + 1);

  return quick_divide (SUM_MASK / MAX_MAGNITUDE, pixels + 1);
}

INLINE void
add_sample (__local uint *bins, Sample sample)
{
  __local uint *here = bins + sample.direction * COPIES;
  __local uint *next = bins + ((sample.direction + 1) & (DIRECTIONS - 1)) * COPIES;

#pragma unroll
  for (int i = 0; i < 4; i++) {
    int region = sample.region[i] * DIRECTIONS * COPIES;

    atomic_add (here + region, as_uint (sample.weight[i] * (1 - sample.onward) + ROUNDER));
    atomic_add (next + region, as_uint (sample.weight[i] * sample.onward + ROUNDER));
  }
}

/* Grid: any number of groups, each taking a patch at a time. The histogram is summed in integers,
 * so the order of the additions does not matter. */
__kernel
GROUP_SIZE (GROUP, 1) void sift_describe (__global const float *restrict pyramid, uint max_points,
    int root, __global const SiftTotals *totals, __global const SiftPatch *patches,
    __global uchar *descriptors)
{
  __local uint4 copies[LENGTH * COPIES / 4];
  __local float scratch[GROUP];
  uint count = min (totals->points, max_points), item = get_local_id (0);

  for (uint index = get_group_id (0); index < count; index += get_num_groups (0)) {
    Frame frame = frame_of (pyramid, patches[index]);
    float scale = integer_scale (&frame);

    for (uint i = item; i < LENGTH * COPIES / 4; i += GROUP)
      copies[i] = 0;
    barrier (CLK_LOCAL_MEM_FENCE);

    for (int y = frame.window.top + item / LANES; y <= frame.window.bottom; y += GROUP / LANES) {
      int2 span = span_of (&frame, y);

      for (int x = span.x + item % LANES; x <= span.y; x += LANES) {
        Gradient gradient = gradient_at (frame.centre + (y * frame.stride + x), frame.stride);

        add_sample (
            (__local uint *) copies + item % COPIES, sample_at (&frame, gradient, x, y, scale));
      }
    }
    barrier (CLK_LOCAL_MEM_FENCE);

    float bins[OWNED], total = 0;
    for (uint i = 0, bin = item; i < OWNED; i++, bin += GROUP) {
      uint4 sum = 0;

      for (uint j = 0; j < COPIES / 4 && bin < LENGTH; j++)
        sum += copies[bin * (COPIES / 4) + (j + item * COPIES / 32) % (COPIES / 4)] & SUM_MASK;
      bins[i] = sum.x + sum.y + sum.z + sum.w;
      total += bins[i] * bins[i];
    }

    float limit = CLIP * quick_sqrt (group_sum_float (total, scratch));
    total = 0;
    for (uint i = 0; i < OWNED; i++) {
      bins[i] = fmin (bins[i], limit);
      total += root ? bins[i] : bins[i] * bins[i];
    }

    scale = final_scale (group_sum_float (total, scratch));
    for (uint i = 0, bin = item; i < OWNED && bin < LENGTH; i++, bin += GROUP)
      descriptors[index * LENGTH + bin] = to_byte (scale * (root ? quick_sqrt (bins[i]) : bins[i]));
  }
}
