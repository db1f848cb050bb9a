/* A Gaussian blur in one pass: down the columns into local memory, then along the rows.
 * Borders: mirrored.
 *
 *   SOURCE  the SiftSource
 *   RADIUS  the radius, if it is at most SIFT_BLUR_MAX_UNROLLED. Without it come slower
 *           kernels that take any radius. */

#include "kernels/sift/pyramid.h"

#define GROUP SIFT_BLUR_GROUP

/* A pixel inside the octave. `input` starts at the octave's first pixel. */
INLINE float
source_at (__global const void *input, int luma_stride, SiftOctave octave, int x, int y)
{
  __global const uchar *luma = input;

  if (SOURCE == SIFT_FROM_LAYER)
    return ((__global const float *) input)[y * octave.stride + x];
  if (SOURCE == SIFT_FROM_LUMA)
    return luma[y * luma_stride + x];

  __global const uchar *partner = luma + doubling_partner (y, octave.height) * luma_stride;
  return 0.75f * doubled_along_row (luma + y / 2 * luma_stride, x, octave.width) +
      0.25f * doubled_along_row (partner, x, octave.width);
}

#ifdef RADIUS

#define ROWS SIFT_BLUR_ROWS
#define HALO SIFT_BLUR_HALO (RADIUS)
#define COLUMNS (GROUP - 2 * HALO)
#define SPAN (ROWS + 2 * RADIUS)
#define QUADS ((RADIUS + 3) / 4) /* float4 on either side of an output */

/* mirror() without a branch. It is right up to three sizes out, and in bounds anywhere. */
INLINE int
mirror_near (int index, int size)
{
  int last = size - 1;

  return min ((int) abs (last - (int) abs (last - (int) abs (index))), last);
}

/* The rows of a column that a tile needs. All loads are issued before any is used. */
INLINE void
load_column (__global const void *input, int luma_stride, Tile tile, int x, float *column)
{
  SiftOctave octave = tile.octave;
  int first = tile.top - RADIUS;

  if (first < 2 || first + SPAN + 2 > octave.height) {
#pragma unroll
    for (int i = 0; i < SPAN; i++)
      column[i] = source_at (input, luma_stride, octave, x, mirror_near (first + i, octave.height));
  } else if (SOURCE == SIFT_FROM_DOUBLED_LUMA) {
    __global const uchar *luma = (__global const uchar *) input + (first / 2 - 1) * luma_stride;
    float halves[(SPAN - 1 + RADIUS % 2) / 2 + 3];

#pragma unroll
    for (int i = 0; i < (int) (sizeof halves / sizeof *halves); i++)
      halves[i] = doubled_along_row (
          luma + min (i, octave.height / 2 - first / 2) * luma_stride, x, octave.width);
#pragma unroll
    for (int i = 0; i < SPAN; i++) {
      int y = i + RADIUS % 2 + 2;

      column[i] = 0.75f * halves[y / 2] + 0.25f * halves[y / 2 + (y & 1 ? 1 : -1)];
    }
  } else {
#pragma unroll
    for (int i = 0; i < SPAN; i++)
      column[i] = source_at (input, luma_stride, octave, x, first + i);
  }
}

INLINE float
convolve (const float *centre, const float *taps)
{
  float sum = taps[0] * centre[0];

#pragma unroll
  for (int k = 1; k <= RADIUS; k++) {
    sum += taps[k] * centre[-k];
    sum += taps[k] * centre[k];
  }
  return sum;
}

INLINE float4
convolve_row (__local const float4 *centre, const float *taps)
{
  float row[8 * QUADS + 4];

#pragma unroll
  for (int i = 0; i <= 2 * QUADS; i++) {
    float4 quad = centre[i - QUADS];

    row[4 * i] = quad.x, row[4 * i + 1] = quad.y, row[4 * i + 2] = quad.z, row[4 * i + 3] = quad.w;
  }
  return (float4) (convolve (row + 4 * QUADS, taps), convolve (row + 4 * QUADS + 1, taps),
      convolve (row + 4 * QUADS + 2, taps), convolve (row + 4 * QUADS + 3, taps));
}

/* Grid: a group for each COLUMNS x ROWS pixels. An item takes a column of the tile and its halo,
 * then four neighbouring pixels of every fourth row. */
__kernel
GROUP_SIZE (GROUP, 1) void sift_blur (
    __global const float *restrict input, __global float *restrict pyramid, SiftBlur blur)
{
  __local float4 blurred[ROWS][GROUP / 4];
  Tile tile = tile_of_group (blur.octave, COLUMNS, ROWS, blur.backwards);
  SiftOctave octave = tile.octave, next = sift_next_octave (octave);
  int item = get_local_id (0), x = tile.left - HALO + item;
  float column[SPAN], taps[RADIUS + 1];

#pragma unroll
  for (int k = 0; k <= RADIUS; k++)
    taps[k] = blur.taps[k];
  if (x < octave.width + RADIUS) {
    load_column (input + (blur.from + octave.offset), blur.luma_stride, tile,
        mirror_near (x, octave.width), column);
#pragma unroll
    for (int y = 0; y < ROWS; y++)
      ((__local float *) blurred[y])[item] = convolve (column + RADIUS + y, taps);
  }
  barrier (CLK_LOCAL_MEM_FENCE);

  int quad = item % (GROUP / 4), rows = min (ROWS, octave.height - tile.top);
  x = tile.left + 4 * quad;
  if (quad >= COLUMNS / 4 || x >= octave.width)
    return;
  for (int row = item / (GROUP / 4); row < rows; row += 4) {
    float4 out = convolve_row (&blurred[row][HALO / 4 + quad], taps);
    int y = tile.top + row;

    *(__global float4 *) (pyramid + (blur.to + octave.offset + y * octave.stride + x)) = out;
    if (blur.seeds_next && y % 2 == 0 && y / 2 < next.height && x / 2 < next.width)
      *(__global float2 *) (pyramid + (next.offset + y / 2 * next.stride + x / 2)) = out.even;
  }
}

#else

typedef struct {
  float taps[2 * SIFT_MAX_RADIUS + 1];
  int rows[2 * SIFT_MAX_RADIUS + 1];
  float pixels[GROUP + 2 * SIFT_MAX_RADIUS];
} Line;

/* Blurs down the columns around `count` pixels of a row, from (left, y). All items take part. */
INLINE void
fill_line (__local Line *line, __global const float *input, const SiftBlur *blur, SiftOctave octave,
    int left, int y, int count)
{
  int item = get_local_id (0), radius = blur->radius;

  for (int k = item; k <= 2 * radius; k += GROUP) {
    line->taps[k] = blur->taps[abs (k - radius)];
    line->rows[k] = mirror (y - radius + k, octave.height);
  }
  barrier (CLK_LOCAL_MEM_FENCE);

  input += blur->from + octave.offset;
  for (int i = item; i < min (count, octave.width - left) + 2 * radius; i += GROUP) {
    int x = mirror (left - radius + i, octave.width);
    float sum = 0;

#pragma unroll 13
    for (int k = 0; k <= 2 * radius; k++)
      sum += line->taps[k] * source_at (input, blur->luma_stride, octave, x, line->rows[k]);
    line->pixels[i] = sum;
  }
  barrier (CLK_LOCAL_MEM_FENCE);
}

INLINE float
convolve_line (__local const Line *line, int radius, int index)
{
  float sum = 0;

  for (int k = 0; k <= 2 * radius; k++)
    sum += line->taps[k] * line->pixels[index + k];
  return sum;
}

/* Grid: a group for each GROUP pixels of a row. */
__kernel
GROUP_SIZE (GROUP, 1) void sift_blur (
    __global const float *restrict input, __global float *restrict pyramid, SiftBlur blur)
{
  __local Line line;
  Tile tile = tile_of_group (blur.octave, GROUP, 1, blur.backwards);
  SiftOctave octave = tile.octave, next = sift_next_octave (octave);
  int x = tile.left + get_local_id (0), y = tile.top;

  fill_line (&line, input, &blur, octave, tile.left, y, GROUP);
  if (x >= octave.width)
    return;

  float sum = convolve_line (&line, blur.radius, get_local_id (0));
  pyramid[blur.to + octave.offset + y * octave.stride + x] = sum;
  if (blur.seeds_next && (x | y) % 2 == 0 && y / 2 < next.height && x / 2 < next.width)
    pyramid[next.offset + y / 2 * next.stride + x / 2] = sum;
}

/* Makes only the even pixels of a blur, as layer 0 of the next octave.
 * Grid: a group for each SIFT_SEED_COLUMNS pixels of a row of that octave. */
__kernel
GROUP_SIZE (GROUP, 1) void sift_seed (
    __global const float *restrict input, __global float *restrict pyramid, SiftBlur blur)
{
  __local Line line;
  Tile tile = tile_of_group (sift_next_octave (blur.octave), SIFT_SEED_COLUMNS, 1, false);
  SiftOctave next = tile.octave;
  int item = get_local_id (0), x = tile.left + item;

  fill_line (&line, input, &blur, blur.octave, 2 * tile.left, 2 * tile.top, 2 * SIFT_SEED_COLUMNS);
  if (item < SIFT_SEED_COLUMNS && x < next.width)
    pyramid[next.offset + tile.top * next.stride + x] =
        convolve_line (&line, blur.radius, 2 * item);
}

#endif
