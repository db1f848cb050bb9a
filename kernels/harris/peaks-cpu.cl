/* Harris responses and their 3x3 maxima in one pass, shaped for CPUs. An item takes a tile row by
 * row, in vectors, through rings of rows that stay in the first-level cache. */

#include "kernels/harris/response.h"
#include "kernels/primitives/vector.h"

/* Vector loops run past the end of a row by less than this. */
#define ROW (TILE_COLUMNS + 16)
#define ALIGNED __attribute__ ((aligned (64)))

#define SHORTS(pointer) LOAD (__private, short, 16, pointer)
#define FLOATS(pointer) LOAD (__private, float, 8, pointer)
#define LARGER(a, b) ((a) > (b) ? (a) : (b))

typedef struct {
  short pixels[3][ROW] ALIGNED; /* from the column left of the first gradient */
  float products[TAPS][3][ROW] ALIGNED;
  float sums[3][ROW] ALIGNED; /* of the products, down the window */
  float responses[3][ROW] ALIGNED;

  short sources[ROW] ALIGNED; /* for each of `pixels`, its column in the frame */
  short signs[ROW] ALIGNED; /* for each of `pixels`, see mirror() */
  int inside[ROW] ALIGNED; /* for each response, all ones if it belongs to the tile and frame */
  long n_responses, n_gradients;

  ulong found[2 * TILE_COLUMNS];
  uint n_found;
} Tile;

INLINE bool
any_lane (int8 mask)
{
  ulong4 words = as_ulong4 (mask);
  ulong2 halves = words.lo | words.hi;

  return halves.x | halves.y;
}

INLINE void
start_tile (Tile *tile, int left, int width)
{
  tile->n_responses = min (WIDTH + 2, width - left);
  tile->n_gradients = tile->n_responses + TAPS - 1;
  tile->n_found = 0;
  for (int i = 0; i < ROW; i++) {
    int sign;

    tile->sources[i] = mirror (min (left + i, width + TAPS) - ANCHOR - 1, width, &sign);
    tile->signs[i] = sign;
    tile->inside[i] = -(i < tile->n_responses);
    tile->sums[0][i] = tile->sums[1][i] = tile->sums[2][i] = 0;
    tile->responses[0][i] = tile->responses[1][i] = tile->responses[2][i] = 0;
  }
}

INLINE void
load_row (const Tile *tile, __global const uchar *row, int first, int width, short *pixels)
{
  for (long i = 0; i < tile->n_gradients + 16 && i < ROW; i += 16)
    if (first + i >= 0 && first + i + 16 <= width)
      *(short16 *) (pixels + i) = convert_short16 (LOAD (__global, uchar, 16, row + first + i));
    else
      for (long j = i; j < i + 16; j++)
        pixels[j] = row[tile->sources[j]];
}

INLINE void
add_to_columns (Tile *tile, Weights weights, uint step, int which, long i, float8 product)
{
  float8 sum = 0;

#pragma unroll
  for (int tap = 0; tap < TAPS; tap++) {
    float8 *slot = (float8 *) (tile->products[(step + 1 + tap) % TAPS][which] + i);

    if (tap == TAPS - 1)
      *slot = product;
    sum = tap ? sum + WEIGH (weights, tap, *slot) : WEIGH (weights, tap, *slot);
  }
  *(float8 *) (tile->sums[which] + i) = sum;
}

/* The sums are meaningful from step TAPS - 1 on. */
INLINE void
add_gradient_row (Tile *tile, Weights weights, uint step, short y_sign)
{
  const short *above = tile->pixels[step % 3], *here = tile->pixels[(step + 1) % 3];
  const short *below = tile->pixels[(step + 2) % 3];

  for (long i = 0, end = tile->n_gradients; i < end; i += 16) {
    short16 falling = SHORTS (below + i + 2) - SHORTS (above + i);
    short16 rising = SHORTS (above + i + 2) - SHORTS (below + i);
    short16 across = SHORTS (here + i + 2) - SHORTS (here + i);
    short16 down = SHORTS (below + i + 1) - SHORTS (above + i + 1);
    short16 sign = SHORTS (tile->signs + i + 1) * y_sign;
    float16 dx = convert_float16 ((falling + rising + across + across) * sign);
    float16 dy = convert_float16 (falling - rising + down + down);

#pragma unroll
    for (int part = 0; part < 2; part++) {
      float8 x = part ? dx.hi : dx.lo, y = part ? dy.hi : dy.lo;

      add_to_columns (tile, weights, step, 0, i + 8 * part, x * x);
      add_to_columns (tile, weights, step, 1, i + 8 * part, x * y);
      add_to_columns (tile, weights, step, 2, i + 8 * part, y * y);
    }
  }
}

INLINE float8
add_up_row (const float *columns, Weights weights)
{
  float8 sum = WEIGH (weights, 0, FLOATS (columns));

#pragma unroll
  for (int tap = 1; tap < TAPS; tap++)
    sum += WEIGH (weights, tap, FLOATS (columns + tap));
  return sum;
}

/* Returns the row's largest response, or 0. */
INLINE float
respond (const Tile *tile, Weights weights, float k, float *responses)
{
  float8 largest = 0;

  for (long i = 0, end = tile->n_responses; i < end; i += 8) {
    float8 a = add_up_row (tile->sums[0] + i, weights), b = add_up_row (tile->sums[1] + i, weights);
    float8 c = add_up_row (tile->sums[2] + i, weights);
    float8 response = as_float8 (as_int8 (RESPONSE (a, b, c, k)) & *(int8 *) (tile->inside + i));

    *(float8 *) (responses + i) = response;
    largest = LARGER (response, largest);
  }

  float4 four = LARGER (largest.lo, largest.hi);
  float2 two = LARGER (four.lo, four.hi);
  return LARGER (two.x, two.y);
}

INLINE float8
largest_of_three (const float *row)
{
  float8 left = FLOATS (row - 1), middle = FLOATS (row), right = FLOATS (row + 1);
  float8 sides = LARGER (left, right);

  return LARGER (sides, middle);
}

INLINE void
find_peaks (Tile *tile, int row, float threshold, int left, int top)
{
  const float *above = tile->responses[(row + 2) % 3], *here = tile->responses[row % 3];
  const float *below = tile->responses[(row + 1) % 3];

  for (long i = 1, end = tile->n_responses - 1; i < end; i += 8) {
    float8 centre = FLOATS (here + i);
    int8 peaks = centre > threshold;

    if (!any_lane (peaks))
      continue;
    peaks &= (centre >= largest_of_three (above + i)) & (centre >= largest_of_three (here + i)) &
        (centre >= largest_of_three (below + i));
    for (ulong lanes = as_ulong (convert_char8 (peaks)) & 0x0101010101010101; lanes;
         lanes &= lanes - 1) {
      long at = i + (63 - clz (lanes & -lanes)) / 8;

      if (at < end)
        tile->found[tile->n_found++] = peak_key (here[at], left + at, top + row);
    }
  }
}

INLINE void
hand_in (Tile *tile, __global HarrisTally *tally, __global ulong *keys, uint capacity)
{
  uint first = atomic_add (&tally->count, tile->n_found);

  for (uint i = 0; i < tile->n_found && first + i < capacity; i++)
    keys[first + i] = tile->found[i];
  tile->n_found = 0;
}

/* Appends the keys of all peaks that may pass the threshold, and of some that will not.
 * Grid: one item per tile, from pixel (1, 1). */
__kernel GROUP_SIZE (1, 1) void harris_peaks (__global const uchar *restrict luma, int width,
    int height, int stride, float16 window, float k, float quality, float least,
    __global HarrisTally *tallies, uint turn, __global ulong *restrict keys, uint capacity)
{
  Tile tile;
  Weights weights = { window };
  int left = get_global_id (0) * WIDTH, top = get_global_id (1) * HEIGHT;
  int rows = min (HEIGHT + 2, height - top), y_sign;
  float strongest = 0, previous = 0;
  float threshold = raise_threshold (tallies + turn, 0, quality, least);

  clear_other_tally (tallies, turn);
  start_tile (&tile, left, width);
  for (int step = -2; step < rows + TAPS - 1; step++) {
    int y = top - ANCHOR + step, row = step - (TAPS - 1);

    load_row (&tile, luma + mirror (y + 1, height, &y_sign) * stride, left - ANCHOR - 1, width,
        tile.pixels[(step + 2) % 3]);
    mirror (y, height, &y_sign);
    if (step >= 0)
      add_gradient_row (&tile, weights, step, y_sign);
    if (row < 0)
      continue;

    float largest = respond (&tile, weights, k, tile.responses[row % 3]);
    strongest = max (strongest, largest);
    threshold = max (threshold, largest * quality);
    if (row >= 2 && previous > threshold)
      find_peaks (&tile, row - 1, threshold, left, top);
    if (tile.n_found >= TILE_COLUMNS)
      hand_in (&tile, tallies + turn, keys, capacity);
    previous = largest;
  }
  hand_in (&tile, tallies + turn, keys, capacity);
  raise_threshold (tallies + turn, strongest, quality, least);
}
