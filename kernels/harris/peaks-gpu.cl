/* Harris responses and their 3x3 maxima in one pass, shaped for GPUs. Each item walks down a
 * column with the window's column sums in registers, and neighbours meet in local memory. */

#include "kernels/harris/response.h"
#include "kernels/primitives/bits.h"
#include "kernels/primitives/group.h"

#define PIXEL_ROWS (HEIGHT + TAPS + 3)
#define PIXEL_COLUMNS (TILE_COLUMNS + 2)

typedef struct {
  uchar pixels[PIXEL_ROWS][PIXEL_COLUMNS];
  int row_starts[PIXEL_ROWS], row_signs[PIXEL_ROWS]; /* in the frame; see mirror() */
} Patch;

/* Copies the pixels from (left, top) on, with all loads in flight at once. Returns the sign of the
 * item's column of gradients. */
INLINE int
load_patch (__global const uchar *luma, int width, int height, int stride, int left, int top,
    __local Patch *patch)
{
  int item = get_local_id (0), sign;

  if (item < PIXEL_ROWS) {
    patch->row_starts[item] = mirror (top + item, height, &sign) * stride;
    patch->row_signs[item] = sign;
  }
  barrier (CLK_LOCAL_MEM_FENCE);

  /* The first and last columns are shared out by rows. */
  int side = item % 2 * (PIXEL_COLUMNS - 1), side_row = min (item / 2, PIXEL_ROWS - 1);
  int side_x = mirror (min (left + side, width + TAPS), width, &sign);
  int x = mirror (min (left + item + 1, width + TAPS), width, &sign);
  uchar side_pixel = luma[patch->row_starts[side_row] + side_x], column[PIXEL_ROWS];

#pragma unroll
  for (int row = 0; row < PIXEL_ROWS; row++)
    column[row] = luma[patch->row_starts[row] + x];
#pragma unroll
  for (int row = 0; row < PIXEL_ROWS; row++)
    patch->pixels[row][item + 1] = column[row];
  if (item < 2 * PIXEL_ROWS)
    patch->pixels[side_row][side] = side_pixel;
  barrier (CLK_LOCAL_MEM_FENCE);
  return sign;
}

/* A row of three pixels, smoothed and differenced. */
typedef struct {
  int smooth, difference;
} SobelRow;

INLINE SobelRow
sobel_row (__local const uchar *pixels)
{
  return (SobelRow){ pixels[0] + 2 * pixels[1] + pixels[2], pixels[2] - pixels[0] };
}

/* partial[i] is a column sum that lacks its last i + 1 taps. Returns the one now complete. */
INLINE float
add_to_column (float partial[TAPS], Weights weights, float product)
{
  float complete = partial[0] + WEIGH (weights, TAPS - 1, product);

#pragma unroll
  for (int i = 0; i < TAPS - 2; i++)
    partial[i] = partial[i + 1] + WEIGH (weights, TAPS - 2 - i, product);
  partial[TAPS - 2] = WEIGH (weights, 0, product);
  return complete;
}

INLINE float
add_up_row (__local const float *columns, Weights weights)
{
  float sum = WEIGH (weights, 0, columns[0]);

#pragma unroll
  for (int tap = 1; tap < TAPS; tap++)
    sum += WEIGH (weights, tap, columns[tap]);
  return sum;
}

/* Bit r is set if row r of the item's column holds a peak. */
INLINE uint
find_peaks (__local const float responses[][TILE_COLUMNS], int item, int rows, float threshold)
{
  uint strong = 0, peaks = 0;

#pragma unroll
  for (int row = 1; row <= HEIGHT; row++)
    strong |= responses[row][item] > threshold ? 1U << row : 0;
  for (strong &= (2U << rows) - 1; strong; strong &= strong - 1) {
    int row = lowest_bit (strong);
    float largest = 0;

#pragma unroll
    for (int i = 0; i < 9; i++)
      largest = max (largest, responses[row - 1 + i / 3][item - 1 + i % 3]);
    peaks |= responses[row][item] == largest ? 1U << row : 0;
  }
  return peaks;
}

/* Appends the keys of all peaks that may pass the threshold, and of some that will not.
 * Grid: one group per tile, from pixel (1, 1). */
__kernel
GROUP_SIZE (TILE_COLUMNS, 1) void harris_peaks (__global const uchar *restrict luma, int width,
    int height, int stride, float16 window, float k, float quality, float least,
    __global HarrisTally *tallies, uint turn, __global ulong *restrict keys, uint capacity)
{
  __local float sums[2][3][TILE_COLUMNS], responses[HEIGHT + 2][TILE_COLUMNS];
  __local Patch patch;
  __local float threshold;
  __local uint first_key;
  Weights weights = { window };
  int item = get_local_id (0), x = get_group_id (0) * WIDTH + item, top = get_group_id (1) * HEIGHT;
  int x_sign =
      load_patch (luma, width, height, stride, x - item - ANCHOR - 1, top - ANCHOR - 1, &patch);
  bool has_response = item < WIDTH + 2 && x < width;
  float xx[TAPS] = { 0 }, xy[TAPS] = { 0 }, yy[TAPS] = { 0 }, strongest = 0;
  SobelRow above = sobel_row (patch.pixels[0] + item), here = sobel_row (patch.pixels[1] + item);

#if CVCL_PTX && TAPS <= 7
#pragma unroll
#endif
  for (int row = 1 - TAPS; row < HEIGHT + 2; row++) {
    SobelRow below = sobel_row (patch.pixels[row + TAPS + 1] + item);
    __local float (*sum)[TILE_COLUMNS] = sums[row & 1];
    int sign = x_sign * patch.row_signs[row + TAPS];
    float dx = (above.difference + 2 * here.difference + below.difference) * sign;
    float dy = below.smooth - above.smooth;
    sum[0][item] = add_to_column (xx, weights, dx * dx);
    sum[1][item] = add_to_column (xy, weights, dx * dy);
    sum[2][item] = add_to_column (yy, weights, dy * dy);
    barrier (CLK_LOCAL_MEM_FENCE);

    float response = 0;
    if (row >= 0 && has_response && top + row < height) {
      float a = add_up_row (sum[0] + item, weights), b = add_up_row (sum[1] + item, weights);
      float c = add_up_row (sum[2] + item, weights);

      response = RESPONSE (a, b, c, k);
    }
    responses[max (row, 0)][item] = response;
    strongest = max (strongest, response);
    above = here, here = below;
  }
  barrier (CLK_LOCAL_MEM_FENCE);

  strongest = group_max_float (strongest, sums[0][0]);
  if (item == 0)
    threshold = raise_threshold (tallies + turn, strongest, quality, least);
  clear_other_tally (tallies, turn);
  barrier (CLK_LOCAL_MEM_FENCE);

  uint peaks = 0, total;
  if (item >= 1 && item <= WIDTH && x < width - 1)
    peaks = find_peaks (responses, item, min (HEIGHT, height - 2 - top), threshold);
  uint place = group_scan (popcount (peaks), (__local uint *) sums[0][0], &total);
  if (item == 0)
    first_key = total ? atomic_add (&tallies[turn].count, total) : 0;
  barrier (CLK_LOCAL_MEM_FENCE);

  for (place += first_key; peaks && place < capacity; place++) {
    int row = 31 - clz (peaks);

    keys[place] = peak_key (responses[row][item], x, top + row);
    peaks ^= 1U << row;
  }
}
