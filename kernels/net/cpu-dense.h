/* Dense convolutions, a few pixels at a time. What each pixel's window covers is gathered into one
 * row of a panel, so that every window, stride and type of input leads to the same product, whose
 * addresses are constants. */

#include "kernels/net/cpu-lanes.h"

/* The sums of a product take 24 of 32 registers, or 12 of 16. */
#ifdef __AVX512F__
#define PIXELS 12
#define MAX_WIDE 4
#else
#define PIXELS 6
#define MAX_WIDE 1
#endif

/* In vectors, a panel's row has the inputs, room for a copy to overshoot, and what lies between two
 * dense layers. The pitch is odd, which spreads the rows over the cache. */
#define PANEL_BETWEEN (CPU_MAX_DEPTH / CPU_LANES + 1)
#define PANEL_PITCH (PANEL_BETWEEN + CPU_MAX_BETWEEN / CPU_LANES)
#define PANEL_FLOATS (PANEL_PITCH * CPU_LANES)

/* While it works, a product fetches input that will be wanted soon: a piece for each STEP inputs.
 */
#define STEP 4
typedef struct {
  size_t address, step;
} Ahead;

typedef struct {
  __global const CpuJob *job;
  __global const uchar *origin; /* of the input view */
  float scale;
} Source;

INLINE int
reach (CvclNetWindow window)
{
  return (window.size - 1) * window.dilation + 1;
}

INLINE void
copy_floats (float *to, __global const float *from, long count)
{
#pragma nounroll
  for (long i = 0; i < count; i += CPU_LANES)
    *(Loose *) (to + i) = *(__global const Loose *) (from + i);
}

/* Some channels of one pixel, of any type and strides, or zeros outside the input. */
APART void
gather_pixel (const Source *source, int y, int x, int first, int count, float *to)
{
  __global const CpuJob *job = source->job;
  __global const float *floats = (__global const float *) source->origin;
  long step = job->input.channel;
  long at = (long) y * job->input.row + (long) x * job->input.pixel + first * step;

  if (y < 0 || y >= job->in_height || x < 0 || x >= job->in_width) {
#pragma nounroll
    for (int i = 0; i < count; i += CPU_LANES)
      *(Loose *) (to + i) = 0;
  } else if (job->type == CVCL_NET_FLOAT && step == 1) {
    copy_floats (to, floats + at, count);
  } else {
#pragma clang loop vectorize(disable) unroll(disable)
    for (int i = 0; i < count; i++, at += step)
      to[i] = job->type == CVCL_NET_BYTE ? source->scale * source->origin[at] : floats[at];
  }
}

APART void
gather_window (const Source *source, int y, int x, float *to)
{
  __global const CpuJob *job = source->job;
  CvclNetWindow down = job->gather_y, across = job->gather_x;

  for (int i = 0; i < down.size; i++)
    for (int j = 0; j < across.size; j++, to += job->in_channels)
      gather_pixel (source, y * down.stride - down.pad + i * down.dilation,
          x * across.stride - across.pad + j * across.dilation, 0, job->in_channels, to);
}

/* For windows that lie inside a picture, from element `at` on. Four pixels are copied at a time. */
INLINE void
gather_bytes (const Source *source, long at, long count, float *rows)
{
  __global const CpuJob *job = source->job;
  CvclNetWindow down = job->gather_y, across = job->gather_x;
  long step = 4L * across.stride;
  float scale = source->scale;

  for (long i = 0; i < down.size; i++, at += (long) down.dilation * job->input.row)
    for (long j = 0; j < across.size; j += 4) {
      __global const uchar *from = source->origin + at + 4 * j;
      float *to = rows + 3 * (i * across.size + j);

#pragma unroll 4
      for (long p = 0; p < count; p++) {
        uchar16 bytes = *(__global const LooseBytes *) (from + p * step);

        *(Loose *) (to + p * PANEL_FLOATS) = scale * convert_float16 (bytes.s01245689acdeffff);
      }
    }
}

/* Likewise inside floats whose channels are packed. */
INLINE void
gather_floats (const Source *source, long at, long count, float *rows)
{
  __global const CpuJob *job = source->job;
  CvclNetWindow down = job->gather_y, across = job->gather_x;
  long pixel = job->input.pixel, step = pixel * across.stride, channels = job->in_channels;

  for (long i = 0; i < down.size; i++, at += (long) down.dilation * job->input.row)
    for (long j = 0; j < across.size; j++, rows += channels) {
      __global const float *from =
          (__global const float *) source->origin + at + j * across.dilation * pixel;

      for (long c = 0; c < channels; c += CPU_LANES)
#pragma unroll 4
        for (long p = 0; p < count; p++)
          *(Loose *) (rows + c + p * PANEL_FLOATS) =
              *(__global const Loose *) (from + c + p * step);
    }
}

/* Fills a row of the panel for each of `count` pixels of row y. A copy is of whole vectors: it may
 * overshoot, and the next one mends that. */
APART void
gather (const Source *source, int y, int x, int count, float *rows)
{
  __global const CpuJob *job = source->job;
  int top = y * job->gather_y.stride - job->gather_y.pad, stride = job->gather_x.stride;
  int left = x * stride - job->gather_x.pad, last_left = job->in_width - reach (job->gather_x);
  bool picture = job->type == CVCL_NET_BYTE;
  bool quick = top >= 0 && top + reach (job->gather_y) <= job->in_height &&
      job->input.channel == 1 &&
      (!picture || (job->in_channels == 3 && job->input.pixel == 4 && job->gather_x.dilation == 1));

  for (; count > 0 && (!quick || left < 0); count--, left += stride, rows += PANEL_FLOATS)
    gather_window (source, y, x++, rows);
  for (; count > 0 && left + (count - 1) * stride > last_left; count--)
    gather_window (source, y, x + count - 1, rows + (count - 1) * PANEL_FLOATS);
  if (count == 0)
    return;

  long at = (long) top * job->input.row + (long) left * job->input.pixel;
  if (picture)
    gather_bytes (source, at, count, rows);
  else
    gather_floats (source, at, count, rows);
}

/* The part of a product that is in registers at one time. */
typedef struct {
  int pixels, blocks;
} Patch;

#define FOR_EACH_SUM(patch, p, b) \
  _Pragma ("unroll") for (int p = 0; p < PIXELS; p++) _Pragma ( \
      "unroll") for (int b = 0; b < MAX_WIDE; b++) if (p < patch.pixels && b < patch.blocks)

/* Keeps the compiler from turning a pointer into base and index, which costs a micro-operation in
 * each product. */
#ifdef __x86_64__
#define KEEP(pointer) __asm__("" : "+r"(pointer))
#else
#define KEEP(pointer)
#endif

INLINE void
multiply_patch (Patch patch, const float *inputs, __global const CpuSums *layer,
    __global const float16 *weights, float16 *const *targets, long block, Ahead *ahead)
{
  long pitch = layer->depth + 1;
  const float *end = inputs + layer->depth, *whole = inputs + layer->depth / STEP * STEP;
  Ahead next = *ahead;
  float16 sums[PIXELS][MAX_WIDE];

  weights += block * pitch;
  FOR_EACH_SUM (patch, p, b)
  sums[p][b] = weights[b * pitch];
  weights++;

#pragma nounroll
  for (; inputs != whole; inputs += STEP, weights += STEP) {
    KEEP (inputs);
    fetch_early (next.address += next.step);
#pragma unroll
    for (int k = 0; k < STEP; k++)
      FOR_EACH_SUM (patch, p, b)
    sums[p][b] += inputs[p * PANEL_FLOATS + k] * weights[b * pitch + k];
  }
#pragma nounroll
  for (; inputs != end; inputs++, weights++) {
    KEEP (inputs);
    FOR_EACH_SUM (patch, p, b)
    sums[p][b] += inputs[p * PANEL_FLOATS] * weights[b * pitch];
  }

  float16 least = layer->least;
  FOR_EACH_SUM (patch, p, b)
  targets[p][block + b] = LARGER (least, sums[p][b]);
  *ahead = next;
}

/* Writes `n_blocks` vectors of sums to the targets of the panel's first `count` rows, and perhaps
 * of the others. The squarer a patch, the fewer loads it needs. */
APART void
multiply (const float16 *panel, int count, __global const CpuSums *layer,
    __global const float16 *weights, int n_blocks, float16 *const *targets, Ahead *ahead)
{
  const float *inputs = (const float *) panel;
  long block = 0;

#if MAX_WIDE > 1
  for (; block + 4 <= n_blocks; block += 4)
#pragma nounroll
    for (long p = 0; p < count; p += 6)
      multiply_patch (
          (Patch){ 6, 4 }, inputs + p * PANEL_FLOATS, layer, weights, targets + p, block, ahead);
  if (block + 2 <= n_blocks) {
    multiply_patch ((Patch){ PIXELS, 2 }, inputs, layer, weights, targets, block, ahead);
    block += 2;
  }
#endif
  for (; block < n_blocks; block++)
    multiply_patch ((Patch){ PIXELS, 1 }, inputs, layer, weights, targets, block, ahead);
}

/* How often that fetches ahead. */
INLINE int
count_steps (int depth, int n_blocks)
{
  return depth / STEP * (MAX_WIDE > 1 ? (n_blocks + 1) / 2 : n_blocks);
}
