/* A blur on a GPU has two layers at hand, so it marks the pixels where their difference is an
 * extremum among its neighbours in the tile. The search then reads only the pixels around these. */

#include "kernels/sift/pyramid.h"

INLINE bool
is_outside (float value, float low, float high)
{
  return (value <= low) | (value >= high);
}

/* Marks this item's column. `differences` has rows `pitch` apart, and is `columns` by `rows`, at
 * most `max_rows`. The first layer is not searched, so a pixel's bit lies one plane before it. */
INLINE void
mark_column (__local const float *differences, int pitch, int columns, int rows, int max_rows,
    Tile tile, const SiftBlur *blur, __global uint *tally)
{
  int x = get_local_id (0);
  float least = blur->min_difference;
  uint found = 0;

  if (x >= columns)
    return;

  float above = 0, own = differences[x];
#pragma unroll
  for (int y = 0; y < max_rows; y++) {
    float below = y + 1 < rows ? differences[(y + 1) * pitch + x] : 0;

    found |= (uint) is_outside (
                 own, fmin (fmin (above, below), -least), fmax (fmax (above, below), least))
        << y;
    above = own;
    own = below;
  }

  while (found) {
    int y = 31 - clz (found);
    float low = 0, high = 0;

    found ^= 1U << y;
#pragma unroll
    for (int i = 0; i < 6; i++) {
      float other = differences[clamp (y + i / 2 - 1, 0, rows - 1) * pitch +
          (i % 2 ? min (x + 1, columns - 1) : max (x - 1, 0))];

      low = fmin (low, other);
      high = fmax (high, other);
    }
    if (is_outside (differences[y * pitch + x], low, high)) {
      uint bit = 2 * blur->from - blur->to + tile.octave.offset +
          (tile.top + y) * tile.octave.stride + tile.left + x;

      atomic_or (&tally[blur->marks + bit / 32], 1U << bit % 32);
    }
  }
}
