/* A Gaussian blur in one pass: down the columns into local memory, then along the rows.
 * Borders: mirrored.
 *
 *   SOURCE  the SiftSource
 *   MARKS   1 if the difference that the blur makes is a searched layer
 *   RADIUS  the radius
 *   TILED   1 if that is at most SIFT_BLUR_MAX_UNROLLED; 0 for slower kernels that take any */

#include "kernels/sift/marks.h"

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

#if TILED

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
GROUP_SIZE (GROUP, 1) void sift_blur (__global const float *restrict input,
    __global float *restrict pyramid, SiftBlur blur, __global uint *tally)
{
  __local float4 blurred[ROWS][GROUP / 4];
  Tile tile = tile_of_group (blur.octave, COLUMNS, ROWS, blur.backwards);
  SiftOctave octave = tile.octave, next = sift_next_octave (octave);
  int item = get_local_id (0), x = tile.left - HALO + item;
  float column[SPAN], taps[RADIUS + 1];

  if (SOURCE != SIFT_FROM_LAYER)
    clear_tally (tally, blur.clears);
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
  float4 differences[ROWS / 4];
  x = tile.left + 4 * quad;
#pragma unroll
  for (int i = 0; i < ROWS / 4; i++) {
    int row = item / (GROUP / 4) + 4 * i, y = tile.top + row;
    uint at = octave.offset + y * octave.stride + x;

    differences[i] = 0;
    if (quad >= COLUMNS / 4 || x >= octave.width || row >= rows)
      continue;

    float4 in = MARKS ? *(__global const float4 *) (input + (blur.from + at)) : 0;
    float4 out = convolve_row (&blurred[row][HALO / 4 + quad], taps);
    differences[i] = out - in;
    *(__global float4 *) (pyramid + (blur.to + at)) = out;
    if (blur.seeds_next && y % 2 == 0 && y / 2 < next.height && x / 2 < next.width)
      *(__global float2 *) (pyramid + (next.offset + y / 2 * next.stride + x / 2)) = out.even;
  }
#if MARKS
  barrier (CLK_LOCAL_MEM_FENCE);
#pragma unroll
  for (int i = 0; i < ROWS / 4; i++)
    blurred[item / (GROUP / 4) + 4 * i][quad] = differences[i];
  barrier (CLK_LOCAL_MEM_FENCE);
  mark_column ((__local float *) blurred, GROUP, min (COLUMNS, octave.width - tile.left), rows,
      ROWS, tile, &blur, tally);
#endif
}

#else

typedef struct {
  float taps[2 * RADIUS + 1];
  int rows[2 * RADIUS + 1];
  float pixels[GROUP + 2 * RADIUS];
} Line;

/* Blurs down the columns around `count` pixels of a row, from (left, y). All items take part. */
INLINE void
fill_line (__local Line *line, __global const float *input, const SiftBlur *blur, SiftOctave octave,
    int left, int y, int count)
{
  int item = get_local_id (0);

  for (int k = item; k <= 2 * RADIUS; k += GROUP) {
    line->taps[k] = blur->taps[abs (k - RADIUS)];
    line->rows[k] = mirror (y - RADIUS + k, octave.height);
  }
  barrier (CLK_LOCAL_MEM_FENCE);

  input += blur->from + octave.offset;
  for (int i = item; i < min (count, octave.width - left) + 2 * RADIUS; i += GROUP) {
    int x = mirror (left - RADIUS + i, octave.width);
    float sum = 0;

#pragma unroll 39
    for (int k = 0; k <= 2 * RADIUS; k++)
      sum += line->taps[k] * source_at (input, blur->luma_stride, octave, x, line->rows[k]);
    line->pixels[i] = sum;
  }
  barrier (CLK_LOCAL_MEM_FENCE);
}

INLINE float
convolve_line (__local const Line *line, int index)
{
  float sum = 0;

#pragma unroll 39
  for (int k = 0; k <= 2 * RADIUS; k++)
    sum += line->taps[k] * line->pixels[index + k];
  return sum;
}

/* Grid: a group for each GROUP pixels of a row. */
__kernel
GROUP_SIZE (GROUP, 1) void sift_blur (__global const float *restrict input,
    __global float *restrict pyramid, SiftBlur blur, __global uint *tally)
{
  __local Line line;
  Tile tile = tile_of_group (blur.octave, GROUP, 1, blur.backwards);
  SiftOctave octave = tile.octave, next = sift_next_octave (octave);
  int x = tile.left + get_local_id (0), y = tile.top;

  if (SOURCE != SIFT_FROM_LAYER)
    clear_tally (tally, blur.clears);
  fill_line (&line, input, &blur, octave, tile.left, y, GROUP);

  uint at = octave.offset + y * octave.stride + x;
  float difference = 0;
  if (x < octave.width) {
    float sum = convolve_line (&line, get_local_id (0));

    difference = MARKS ? sum - input[blur.from + at] : 0;
    pyramid[blur.to + at] = sum;
    if (blur.seeds_next && (x | y) % 2 == 0 && y / 2 < next.height && x / 2 < next.width)
      pyramid[next.offset + y / 2 * next.stride + x / 2] = sum;
  }
#if MARKS
  barrier (CLK_LOCAL_MEM_FENCE);
  line.pixels[get_local_id (0)] = difference;
  barrier (CLK_LOCAL_MEM_FENCE);
  mark_column (line.pixels, 0, min (GROUP, octave.width - tile.left), 1, 1, tile, &blur, tally);
#endif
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
    pyramid[next.offset + tile.top * next.stride + x] = convolve_line (&line, 2 * item);
}

#endif
