/* Harris responses and their 3x3 maxima in one pass, shaped for GPUs. Each item walks down a
 * column with the window's column sums in registers, and neighbours meet in local memory. */

#include "kernels/harris/response.h"
#include "kernels/primitives/group.h"

/* A row of three pixels, smoothed and differenced. */
typedef struct {
  int smooth, difference;
} SobelRow;

INLINE SobelRow
load_row (__global const uchar *luma, int stride, int height, int3 columns, int y)
{
  int sign;
  __global const uchar *row = luma + mirror (y, height, &sign) * stride;
  int left = row[columns.x], middle = row[columns.y], right = row[columns.z];

  return (SobelRow){ left + 2 * middle + right, right - left };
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
  uint peaks = 0;
  float above = 0, here = 0, centre = 0;

#pragma unroll
  for (int row = 0; row < HEIGHT + 2; row++) {
    float next = responses[row][item];
    float below = max (next, max (responses[row][item - 1], responses[row][item + 1]));

    if (row >= 2 && centre > threshold && centre >= max (here, max (above, below)))
      peaks |= 1U << (row - 1);
    above = here, here = below, centre = next;
  }
  return peaks & ((2U << rows) - 1);
}

/* Appends the keys of all peaks that may pass the threshold, and of some that will not.
 * Grid: one group per tile, from pixel (1, 1). */
__kernel GROUP_SIZE (TILE_COLUMNS, 1) void
harris_peaks (__global const uchar *restrict luma, int width, int height, int stride,
    float16 window, float k, float quality, float least, __global HarrisTally *tallies, uint turn,
    __global ulong *restrict keys, uint capacity)
{
  __local float sums[2][3][TILE_COLUMNS], responses[HEIGHT + 2][TILE_COLUMNS];
  __local float threshold;
  __local uint first_key;
  Weights weights = { window };
  int item = get_local_id (0), x = get_group_id (0) * WIDTH + item, top = get_group_id (1) * HEIGHT;
  int source = min (x, width + TAPS) - ANCHOR, x_sign, y_sign, unused;
  int3 columns = { mirror (source - 1, width, &unused), mirror (source, width, &x_sign),
    mirror (source + 1, width, &unused) };
  bool has_response = item < WIDTH + 2 && x < width;
  float xx[TAPS] = { 0 }, xy[TAPS] = { 0 }, yy[TAPS] = { 0 }, strongest = 0;

  SobelRow above = load_row (luma, stride, height, columns, top - ANCHOR - 1);
  SobelRow here = load_row (luma, stride, height, columns, top - ANCHOR);
  SobelRow below = load_row (luma, stride, height, columns, top - ANCHOR + 1);
  for (int row = 1 - TAPS; row < HEIGHT + 2; row++) {
    int y = top + row + TAPS - 1 - ANCHOR;
    SobelRow ahead = load_row (luma, stride, height, columns, y + 2);
    __local float (*sum)[TILE_COLUMNS] = sums[row & 1];

    mirror (y, height, &y_sign);
    float dx = (above.difference + 2 * here.difference + below.difference) * x_sign * y_sign;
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
    above = here, here = below, below = ahead;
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
