/* A Gaussian blur in one pass, four rows at a time: down the columns into lines that stay in the
 * first cache, then along those. Borders: mirrored. */

#include "kernels/sift/pyramid.h"

#define COLUMNS SIFT_CPU_COLUMNS
#define MAX_HALO (SIFT_MAX_RADIUS + 1)

typedef union {
  float16 blocks[(COLUMNS + 2 * MAX_HALO) / 16];
  float pixels[COLUMNS + 2 * MAX_HALO];
} Line;

/* What each source row gives to four neighbouring rows of the output. Mirroring and doubling are
 * folded into the weights. */
typedef struct {
  int first, count;
  float weights[2 * SIFT_MAX_RADIUS + 4][4];
} Blend;

INLINE void
plan_blend (Blend *blend, const SiftBlur *blur, int top, int height)
{
  bool doubled = blur->source == SIFT_FROM_DOUBLED_LUMA;
  int first = max (top - blur->radius, 0), last = min (top + 3 + blur->radius, height - 1);

  if (doubled) {
    first = max (first - 1, 0) / 2;
    last = min (last + 1, height - 1) / 2;
  }
  blend->first = first;
  blend->count = last - first + 1;
  for (int i = 0; i < blend->count; i++)
    vstore4 (0, 0, blend->weights[i]);

  for (int row = 0; row < min (4, height - top); row++)
    for (int k = -blur->radius; k <= blur->radius; k++) {
      int y = mirror (top + row + k, height);
      float tap = blur->taps[abs (k)];

      if (doubled) {
        blend->weights[y / 2 - first][row] += 0.75f * tap;
        blend->weights[doubling_partner (y, height) - first][row] += 0.25f * tap;
      } else {
        blend->weights[y - first][row] += tap;
      }
    }
}

INLINE float8
load_luma (__global const uchar *pixels)
{
  return convert_float8 (LOAD (__global, uchar, 8, pixels));
}

INLINE float16
load_doubled (__global const uchar *row, int x, int width)
{
  if (x == 0 || x + 18 > width) {
    float pixels[16];

    for (int i = 0; i < 16; i++)
      pixels[i] = doubled_along_row (row, min (x + i, width - 1), width);
    return vload16 (0, pixels);
  }

  float8 own = 0.75f * load_luma (row + x / 2);
  float16 both;
  both.even = own + 0.25f * load_luma (row + x / 2 - 1);
  both.odd = own + 0.25f * load_luma (row + x / 2 + 1);
  return both;
}

/* Fills columns `from` up to `to` of the lines, whose pixel MAX_HALO is the tile's left. */
INLINE void
blur_columns (SiftSource source, __global const uchar *input, long pitch, Tile tile, int from,
    int to, const Blend *blend, Line *lines)
{
  for (int x = from; x < to; x += 16) {
    __global const uchar *row = input + blend->first * pitch;
    float16 sums[4] = { 0, 0, 0, 0 };

    for (int i = 0; i < blend->count; i++, row += pitch) {
      float16 pixels = source == SIFT_FROM_LAYER ? *(__global const float16 *) (row + 4L * x)
          : source == SIFT_FROM_LUMA ? (float16) (load_luma (row + x), load_luma (row + x + 8))
                                     : load_doubled (row, x, tile.octave.width);
#pragma unroll
      for (int j = 0; j < 4; j++)
        sums[j] += blend->weights[i][j] * pixels;
    }
#pragma unroll
    for (int j = 0; j < 4; j++)
      lines[j].blocks[(MAX_HALO + x - tile.left) / 16] = sums[j];
  }
}

INLINE float16
load_line (const float *pixels)
{
  return (float16) (LOAD (__private, float, 8, pixels), LOAD (__private, float, 8, pixels + 8));
}

/* `line` and `out` start at column 0; `next` too, or is null. `coming` is a row to prefetch. */
INLINE void
blur_row (float *line, const SiftBlur *blur, Tile tile, __global float *out, __global float *next,
    __global const float *coming)
{
  int width = tile.octave.width, right = min (tile.left + COLUMNS, width), radius = blur->radius;

  for (int x = tile.left - radius; x < 0; x++)
    line[x] = line[mirror (x, width)];
  for (int x = width; x < right + radius; x++)
    line[x] = line[mirror (x, width)];

  for (long x = tile.left; x < right; x += 32) {
    const float *centre = line + x;
    float16 a = blur->taps[0] * load_line (centre), b = blur->taps[0] * load_line (centre + 16);

    fetch_early (coming + x);
    fetch_early (coming + x + 16);
    for (long k = 1; k <= radius; k++) {
      a += blur->taps[k] * (load_line (centre - k) + load_line (centre + k));
      b += blur->taps[k] * (load_line (centre - k + 16) + load_line (centre + k + 16));
    }
    *(__global float16 *) (out + x) = a;
    *(__global float16 *) (out + x + 16) = b;
    if (next && x / 2 < width / 2)
      *(__global float16 *) (next + x / 2) = (float16) (a.even, b.even);
  }
}

/* Grid: an item for each COLUMNS x SIFT_CPU_ROWS pixels. */
__kernel GROUP_SIZE (1, 1) void sift_blur (__global const float *restrict input,
    __global float *restrict pyramid, SiftBlur blur, __global uint *tally)
{
  Tile tile = tile_of_group (blur.octave, COLUMNS, SIFT_CPU_ROWS, blur.backwards);
  SiftOctave octave = tile.octave, next = sift_next_octave (octave);
  __global const uchar *source = (__global const uchar *) (input + (blur.from + octave.offset));
  int from = max (tile.left - blur.radius, 0) & ~15;
  int to = min (tile.left + COLUMNS + blur.radius, octave.width);
  int bottom = min (tile.top + SIFT_CPU_ROWS, octave.height);
  Line lines[4];
  Blend blend;

  clear_tally (tally, blur.clears);
  /* Blocks reach past the right edge, where slow denormal numbers must not linger. */
  for (int j = 0; j < 4; j++)
    for (int x = to - tile.left; x < min (to - tile.left + 32 + blur.radius, COLUMNS + MAX_HALO);
         x++)
      lines[j].pixels[MAX_HALO + x] = 0;

  for (int top = tile.top; top < bottom; top += 4) {
    plan_blend (&blend, &blur, top, octave.height);
    if (blur.source == SIFT_FROM_LAYER)
      blur_columns (SIFT_FROM_LAYER, source, 4L * octave.stride, tile, from, to, &blend, lines);
    else if (blur.source == SIFT_FROM_LUMA)
      blur_columns (SIFT_FROM_LUMA, source, blur.luma_stride, tile, from, to, &blend, lines);
    else
      blur_columns (
          SIFT_FROM_DOUBLED_LUMA, source, blur.luma_stride, tile, from, to, &blend, lines);

    for (int y = top; y < min (top + 4, bottom); y++) {
      bool seeds = blur.seeds_next && y % 2 == 0 && y / 2 < next.height;
      int coming = min (y + 4 + blur.radius, octave.height - 1);

      blur_row (lines[y - top].pixels + (MAX_HALO - tile.left), &blur, tile,
          pyramid + (blur.to + octave.offset + y * octave.stride),
          seeds ? pyramid + (next.offset + y / 2 * next.stride) : 0,
          pyramid + (blur.from + octave.offset + coming * octave.stride));
    }
  }
}
