/* Descriptors on a CPU: an item sums a patch's histogram, eight pixels at a time. */

#include "kernels/sift/samples.h"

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

INLINE void
read_bins (const Sums *sums, float8 *bins)
{
  for (int i = 0; i < LENGTH / 8; i++)
    bins[i] = vload8 (i, sums->bins);
}

#else

/* Neighbouring pixels add to different copies, and so do not wait for each other. */
#define COPIES 2

/* A pixel adds to eight bins, from a first cell and direction. A slot holds those eight sums side
 * by side, so that one vector addition serves a pixel. */
#define FIRST_CELLS 11 /* up to row 2, column 2 */

typedef struct {
  float8 slots[FIRST_CELLS * DIRECTIONS][COPIES];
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
    sums->slots[slots[i]][i % COPIES] += (float8) (first[i].lo, second[i].lo);
    sums->slots[slots[i + 4]][i % COPIES] += (float8) (first[i].hi, second[i].hi);
  }
}

INLINE void
read_bins (const Sums *sums, float8 *bins)
{
  for (int i = 0; i < LENGTH / 8; i++)
    bins[i] = 0;
  for (int cell = 0; cell < 3 * 3; cell++) {
    int first = cell / 3 * 4 + cell % 3;
    float8 slots[DIRECTIONS], pairs[4], cells[4];

#pragma unroll
    for (int i = 0; i < DIRECTIONS; i++)
      slots[i] = sums->slots[first * DIRECTIONS + i][0] + sums->slots[first * DIRECTIONS + i][1];
#pragma unroll
    for (int i = 0; i < 4; i++)
      pairs[i] = (float8) (slots[i].lo + slots[(i + 7) % 8].hi, slots[i + 4].lo + slots[i + 3].hi);
    transpose (pairs, cells);
#pragma unroll
    for (int i = 0; i < 4; i++)
      bins[first + 4 * (i / 2) + i % 2] += cells[i];
  }
}

#endif

INLINE void
write_descriptor (const Sums *sums, bool root, __global uchar *descriptor)
{
  float8 bins[LENGTH / 8], total = 0;

  read_bins (sums, bins);
  for (int i = 0; i < LENGTH / 8; i++)
    total += bins[i] * bins[i];

  float limit = CLIP * sqrt (sum_lanes (total));
  total = 0;
  for (int i = 0; i < LENGTH / 8; i++) {
    bins[i] = smaller (bins[i], limit);
    total += root ? bins[i] : bins[i] * bins[i];
  }

  float scale = final_scale (sum_lanes (total));
  for (int i = 0; i < LENGTH / 8; i++)
    ((__global uchar8 *) descriptor)[i] =
        convert_uchar8 (to_byte (scale * (root ? sqrt (bins[i]) : bins[i])));
}

INLINE void
add_pack (Sums *sums, const Frame *frame, Pack *pack, int count, Lookahead *ahead)
{
  int blocks = close_pack (pack, count, ahead);
  Sample samples[PACK_BLOCKS];

  for (int i = 0; i < blocks; i++) {
    look_further (ahead);
    samples[i] =
        sample_at (frame, (Gradient){ pack->first[i], pack->second[i] }, pack->x[i], pack->y[i], 1);
  }
  for (int i = 0; i < blocks; i++)
    add_samples (sums, samples[i]);
}

/* Grid: an item for each SIFT_CPU_RUN patches. */
__kernel GROUP_SIZE (1, 1) void sift_describe (__global const float *restrict pyramid,
    uint max_points, int root, __global const SiftTotals *totals, __global const SiftPatch *patches,
    __global uchar *descriptors)
{
  uint first = get_global_id (0) * SIFT_CPU_RUN;
  uint end = min (first + SIFT_CPU_RUN, min (totals->points, max_points));

  for (uint index = first; index < end; index++) {
    Frame frame = frame_of (pyramid, patches[index]);
    Frame next = frame_of (pyramid, patches[min (index + 1, end - 1)]);
    Lookahead ahead = look_at (next.centre, next.stride, next.window);
    Sums sums = { { 0 } };
    Pack pack;

    for (int y = frame.window.top, count = 0; y <= frame.window.bottom; y++) {
      int2 span = span_of (&frame, y);

      count = pack_row (&pack, count, frame.centre, frame.stride, y, span.x, span.y);
      if (count >= PACK_ENOUGH || y == frame.window.bottom) {
        add_pack (&sums, &frame, &pack, count, &ahead);
        count = 0;
      }
    }
    write_descriptor (&sums, root, descriptors + index * LENGTH);
  }
}
