/* Descriptors: histograms of the gradients' directions over regions that turn with the keypoint.
 *
 *   GLOH  0 for SIFT's 4 x 4 cells of 8 directions, 1 for a centre and two rings of 8 sectors, with
 *         16 directions each */

#include "kernels/primitives/group.h"
#include "kernels/sift/gradients.h"

#if GLOH
#define LENGTH SIFT_GLOH_LENGTH
#define DIRECTIONS 16
#else
#define LENGTH SIFT_LENGTH
#define DIRECTIONS 8
#endif

#define CELL_SIGMAS 3
#define HALF_SIDE 2.5f /* in cells, as far as interpolation reaches */
#define CLIP 0.2f
#define NORM 512

/* A patch, ready for sampling. */
typedef struct {
  __global const float *centre;
  int stride;
  Window window;
  float turn;
  float cosine, sine; /* divided by the width of a cell, or for GLOH by the radius */
  float radius;
  float2 slope, reach; /* of SIFT's two pairs of sides: their middle a row, and half their gap */
} Frame;

INLINE Frame
frame_of (__global const float *pyramid, SiftPatch patch)
{
  float cell = CELL_SIGMAS * patch.site.sigma, radius = rint (cell * HALF_SIDE * M_SQRT2_F);
  float cosine = cospi (2 * patch.turn), sine = sinpi (2 * patch.turn);
  float unit = 1 / (GLOH ? radius : cell);
  float2 inverse =
      1 / (float2) (fabs (cosine) < 1e-4f ? 1e-4f : cosine, fabs (sine) < 1e-4f ? 1e-4f : sine);
  int extent = (int) (GLOH ? radius : cell * HALF_SIDE * (fabs (cosine) + fabs (sine)));

  return (Frame){ pyramid + patch.site.at, patch.site.stride, window_around (patch.site, extent),
    patch.turn, cosine * unit, sine * unit, radius, (float2) (sine, -cosine) * inverse,
    cell * HALF_SIDE * fabs (inverse) };
}

/* The first and last column of a row that lie in the patch. */
INLINE int2
span_of (const Frame *frame, int y)
{
#if GLOH
  float right = sqrt (frame->radius * frame->radius - y * y + 0.5f), left = -right;
#else
  float2 from = frame->slope * y - frame->reach, to = frame->slope * y + frame->reach;
  float left = from.x > from.y ? from.x : from.y, right = to.x < to.y ? to.x : to.y;
#endif
  int first = (int) left, last = (int) right;

  return (int2) (max (first + (first < left), frame->window.left),
      min (last - (last > right), frame->window.right));
}

/* A pixel's share of four regions, which each divide it between two directions. */
typedef struct {
  ints region[4]; /* meaningless where the weight is 0 */
  floats weight[4];
  ints direction;
  floats onward; /* the part that goes to the next direction */
} Sample;

#if GLOH

INLINE void
spread (Sample *sample, floats u, floats v, floats magnitude)
{
  floats rho = 15 * quick_sqrt (u * u + v * v), sectors = 8 * direction (u, v);
  floats rings = rho < 6 ? rho * (1.0f / 6) : rho < 11 ? (rho - 1) * 0.2f : (rho - 3) * 0.25f;

  rings = smaller (rings, 2.9999f);
  magnitude *= decay (rho * (1 / 7.5f));

  ints ring = TO_INTS (rings), sector = TO_INTS (sectors);
  floats outward = rings - TO_FLOATS (ring), around = sectors - TO_FLOATS (sector);
  /* Pixels exactly halfway must not depend on rounding. */
  ints other = outward > 0.5001f ? ring + 1 : ring - 1;
  floats shares[2] = { 1 - outward, other >= 0 && other <= 2 ? outward : 0 };

#pragma unroll
  for (int i = 0; i < 4; i++) {
    ints target = i < 2 ? ring : clamp (other, 0, 2);

    sample->region[i] = target == 0 ? 0 : 8 * target - 7 + ((sector + i % 2) & 7);
    sample->weight[i] = magnitude * shares[i / 2] * (i % 2 ? around : 1 - around);
  }
}

#else

/* A CPU sums in slots that include the cells beyond the edge: it gets only the first region, as an
 * index into 5 x 5 slots. */
INLINE void
spread (Sample *sample, floats u, floats v, floats magnitude)
{
  floats across = smaller (larger (u + HALF_SIDE, 0), 4.99999f);
  floats down = smaller (larger (v + HALF_SIDE, 0), 4.99999f);
  ints column = TO_INTS (across), row = TO_INTS (down);

  across -= TO_FLOATS (column);
  down -= TO_FLOATS (row);
  magnitude *= decay ((u * u + v * v) * 0.125f);

  floats lower = magnitude * down, upper = magnitude - lower, before = 1 - across;
#if CVCL_GPU
  upper = row > 0 ? upper : 0;
  lower = row < 4 ? lower : 0;
  before = column > 0 ? before : 0;
  across = column < 4 ? across : 0;
#pragma unroll
  for (int i = 0; i < 4; i++)
    sample->region[i] = 4 * (row - 1 + i / 2) + column - 1 + i % 2;
#else
  sample->region[0] = 5 * row + column;
#endif
  sample->weight[0] = upper * before;
  sample->weight[1] = upper * across;
  sample->weight[2] = lower * before;
  sample->weight[3] = lower * across;
}

#endif

INLINE Sample
sample_at (const Frame *frame, Gradient gradient, floats x, float y, float scale)
{
  floats directions = (gradient.turn + (1 - frame->turn)) * DIRECTIONS;
  ints whole = TO_INTS (directions);
  Sample sample;

  sample.direction = whole & (DIRECTIONS - 1);
  sample.onward = directions - TO_FLOATS (whole);
  spread (&sample, x * frame->cosine - y * frame->sine, x * frame->sine + y * frame->cosine,
      gradient.magnitude * scale);
  return sample;
}

/* The factor that brings clipped bins to NORM, from their sum (RootSIFT) or their sum of squares.
 */
INLINE float
final_scale (float total)
{
  return NORM / fmax (sqrt (total), FLT_EPSILON);
}

INLINE uchar
to_byte (float value)
{
  return min ((int) (value + 0.5f), 255);
}

#if CVCL_GPU

#define GROUP SIFT_DESCRIBE_GROUP
#define LANES 8 /* items that share a row */
#define COPIES (GLOH ? 16 : 32) /* of each bin: with 32, every lane has its own bank */
#define OWNED ((LENGTH + GROUP - 1) / GROUP)

INLINE void
add_sample (__local uint *bins, Sample sample)
{
  __local uint *here = bins + sample.direction * COPIES;
  __local uint *next = bins + (sample.direction + 1) % DIRECTIONS * COPIES;

#pragma unroll
  for (int i = 0; i < 4; i++)
    if (sample.weight[i] > 0) {
      float onward = sample.weight[i] * sample.onward;
      int region = sample.region[i] * DIRECTIONS * COPIES;

      atomic_add (here + region, (uint) (sample.weight[i] - onward));
      atomic_add (next + region, (uint) onward);
    }
}

/* Grid: any number of groups, each taking a patch at a time. The histogram is summed in integers,
 * so the order of the additions does not matter. */
__kernel
GROUP_SIZE (GROUP, 1) void sift_describe (__global const float *restrict pyramid,
    __global const SiftTotals *totals, uint max_points, __global const SiftPatch *patches, int root,
    __global uchar *descriptors)
{
  __local uint4 copies[LENGTH][COPIES / 4];
  __local float scratch[GROUP];
  uint count = min (totals->points, max_points), item = get_local_id (0);

  for (uint index = get_group_id (0); index < count; index += get_num_groups (0)) {
    Frame frame = frame_of (pyramid, patches[index]);
    /* No region is as large as the square of the radius. */
    float scale = 0x1p31f / MAX_MAGNITUDE / (frame.radius * frame.radius);

    for (uint i = item; i < LENGTH * COPIES / 4; i += GROUP)
      ((__local uint4 *) copies)[i] = 0;
    barrier (CLK_LOCAL_MEM_FENCE);

    for (int y = frame.window.top + item / LANES; y <= frame.window.bottom; y += GROUP / LANES) {
      int2 span = span_of (&frame, y);

      for (int x = span.x + item % LANES; x <= span.y; x += LANES) {
        Gradient gradient = gradient_at (frame.centre + (y * frame.stride + x), frame.stride, 1);

        add_sample (
            (__local uint *) copies + item % COPIES, sample_at (&frame, gradient, x, y, scale));
      }
    }
    barrier (CLK_LOCAL_MEM_FENCE);

    float bins[OWNED], total = 0;
    for (uint i = 0, bin = item; i < OWNED; i++, bin += GROUP) {
      uint4 sum = 0;

      for (uint j = 0; j < COPIES / 4 && bin < LENGTH; j++)
        sum += copies[bin][(j + item) % (COPIES / 4)];
      bins[i] = sum.x + sum.y + sum.z + sum.w;
      total += bins[i] * bins[i];
    }

    float limit = CLIP * sqrt (group_sum_float (total, scratch));
    total = 0;
    for (uint i = 0; i < OWNED; i++) {
      bins[i] = fmin (bins[i], limit);
      total += root ? bins[i] : bins[i] * bins[i];
    }

    scale = final_scale (group_sum_float (total, scratch));
    for (uint i = 0, bin = item; i < OWNED && bin < LENGTH; i++, bin += GROUP)
      descriptors[index * LENGTH + bin] = to_byte (scale * (root ? sqrt (bins[i]) : bins[i]));
  }
}

#else

#if GLOH

typedef struct {
  float bins[LENGTH];
} Sums;

INLINE void
add_samples (Sums *sums, Sample sample)
{
#pragma unroll
  for (int i = 0; i < 4; i++) {
    floats onward = sample.weight[i] * sample.onward;
    float weights[16];
    int targets[16];

    vstore16 ((float16) (sample.weight[i] - onward, onward), 0, weights);
    vstore16 ((int16) (sample.region[i] * DIRECTIONS + sample.direction,
                  sample.region[i] * DIRECTIONS + ((sample.direction + 1) & (DIRECTIONS - 1))),
        0, targets);
    for (int j = 0; j < 16; j++)
      sums->bins[targets[j]] += weights[j];
  }
}

INLINE float
read_bin (const Sums *sums, int bin)
{
  return sums->bins[bin];
}

#else

/* A pixel adds to eight bins, from a first cell and direction. A slot holds those eight sums side
 * by side, so that one vector addition serves a pixel. */
typedef union {
  float8 slots[5 * 5 * DIRECTIONS];
  float parts[5][5][DIRECTIONS][2][4]; /* the first cell and direction; direction; cell */
} Sums;

/* Takes four values for each of eight pixels. Gives, at i, those of pixels i and i + 4. */
INLINE void
transpose (const float8 *in, float8 *out)
{
#define WEAVE(a, b, i, j, k, l) \
  (float8) (a.s##i, b.s##i, a.s##j, b.s##j, a.s##k, b.s##k, a.s##l, b.s##l)
  float8 ab = WEAVE (in[0], in[1], 0, 1, 4, 5), ab_late = WEAVE (in[0], in[1], 2, 3, 6, 7);
  float8 cd = WEAVE (in[2], in[3], 0, 1, 4, 5), cd_late = WEAVE (in[2], in[3], 2, 3, 6, 7);
#undef WEAVE

  out[0] = (float8) (ab.s01, cd.s01, ab.s45, cd.s45);
  out[1] = (float8) (ab.s23, cd.s23, ab.s67, cd.s67);
  out[2] = (float8) (ab_late.s01, cd_late.s01, ab_late.s45, cd_late.s45);
  out[3] = (float8) (ab_late.s23, cd_late.s23, ab_late.s67, cd_late.s67);
}

INLINE void
add_samples (Sums *sums, Sample sample)
{
  float8 here[4], onward[4], first[4], second[4];
  uint slots[8];

#pragma unroll
  for (int i = 0; i < 4; i++) {
    onward[i] = sample.weight[i] * sample.onward;
    here[i] = sample.weight[i] - onward[i];
  }
  transpose (here, first);
  transpose (onward, second);
  vstore8 (as_uint8 (sample.region[0] * DIRECTIONS + sample.direction), 0, slots);
#pragma unroll
  for (int i = 0; i < 4; i++) {
    sums->slots[slots[i]] += (float8) (first[i].lo, second[i].lo);
    sums->slots[slots[i + 4]] += (float8) (first[i].hi, second[i].hi);
  }
}

INLINE float
read_bin (const Sums *sums, uint bin)
{
  uint row = bin / 32 + 1, column = bin / 8 % 4 + 1;
  float sum = 0;

#pragma unroll
  for (int i = 0; i < 4; i++)
    sum += sums->parts[row - i / 2][column - i % 2][bin % 8][0][i] +
        sums->parts[row - i / 2][column - i % 2][(bin + 7) % 8][1][i];
  return sum;
}

#endif

INLINE void
write_descriptor (const Sums *sums, bool root, __global uchar *descriptor)
{
  float bins[LENGTH], total = 0;

  for (int i = 0; i < LENGTH; i++) {
    bins[i] = read_bin (sums, i);
    total += bins[i] * bins[i];
  }

  float limit = CLIP * sqrt (total);
  total = 0;
  for (int i = 0; i < LENGTH; i++) {
    bins[i] = bins[i] < limit ? bins[i] : limit;
    total += root ? bins[i] : bins[i] * bins[i];
  }

  float scale = final_scale (total);
  for (int i = 0; i < LENGTH; i++)
    descriptor[i] = to_byte (scale * (root ? sqrt (bins[i]) : bins[i]));
}

INLINE void
fetch_row (const Frame *frame, int y)
{
  if (y <= frame->window.bottom + 1) {
    int2 span = span_of (frame, clamp (y, frame->window.top, frame->window.bottom));

    fetch_span (frame->centre + y * frame->stride, span.x, span.y);
  }
}

#define ROWS_AHEAD 8

/* Grid: an item for each SIFT_CPU_RUN patches. */
__kernel GROUP_SIZE (1, 1) void sift_describe (__global const float *restrict pyramid,
    __global const SiftTotals *totals, uint max_points, __global const SiftPatch *patches, int root,
    __global uchar *descriptors)
{
  uint first = get_global_id (0) * SIFT_CPU_RUN;
  uint end = min (first + SIFT_CPU_RUN, min (totals->points, max_points));

  for (uint index = first; index < end; index++) {
    Frame frame = frame_of (pyramid, patches[index]);

    for (int i = -1; i < ROWS_AHEAD; i++)
      fetch_row (&frame, frame.window.top + i);

    Sums sums = { { 0 } };
    for (int y = frame.window.top; y <= frame.window.bottom; y++) {
      int2 span = span_of (&frame, y);

      fetch_row (&frame, y + ROWS_AHEAD);
      for (int left = span.x; left <= span.y; left += 8) {
        floats x = left + LANE_OFFSETS;
        Gradient gradient = gradient_at (
            frame.centre + (y * frame.stride + left), frame.stride, x <= (float) span.y);

        add_samples (&sums, sample_at (&frame, gradient, x, y, 1));
      }
    }
    write_descriptor (&sums, root, descriptors + index * LENGTH);
  }
}

#endif
