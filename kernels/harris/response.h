/* The arithmetic that both shapes of harris_peaks share. The host defines:
 *
 *   TAPS      the length of the window
 *   GAUSSIAN  1 if the window has weights, 0 for a box
 *
 * Both shapes add up a window down the columns and then along the row, first tap first, with no
 * fused operations, so that every device gives the same bits. Responses are in units of raw Sobel
 * gradients; the host scales them. */

#include "kernels/common/device.h"
#include "kernels/harris/shapes.h"

#pragma OPENCL FP_CONTRACT OFF

#define WIDTH TILE_WIDTH (TAPS)
#define HEIGHT TILE_HEIGHT (CVCL_GPU, TAPS)
#define ANCHOR (TAPS / 2)

/* Weights by distance from the window's centre. */
typedef union {
  float16 all;
  float at[16];
} Weights;

#define WEIGH(weights, tap, value) \
  (GAUSSIAN ? (weights).at[abs ((tap) -ANCHOR)] * (value) : (value))

#define RESPONSE(xx, xy, yy, k) ((xx) * (yy) - (xy) * (xy) - (k) * ((xx) + (yy)) * ((xx) + (yy)))

/* Mirrors a coordinate into 0 .. size - 1 without repeating the edge; size is at least 2.
 *
 * OpenCV mirrors the picture, and then the gradient products. Mirroring only the picture gives the
 * same products, once a gradient is multiplied by the `sign` of each axis. */
INLINE int
mirror (int at, int size, int *sign)
{
  for (*sign = 1; at < 0 || at >= size; *sign = -*sign)
    at = at < 0 ? -at : 2 * size - 2 - at;
  return at;
}

/* Descending keys give the strongest first, and of equals the later in the frame, as in OpenCV. */
INLINE ulong
peak_key (float response, int x, int y)
{
  return upsample (as_uint (response), (uint) (y << 16 | x));
}

/* Enters a tile's largest response, and returns what a peak must exceed as far as is known yet. */
INLINE float
raise_threshold (__global HarrisTally *tally, float strongest, float quality, float least)
{
  float known = as_float (atomic_max (&tally->strongest, strongest > 0 ? as_uint (strongest) : 0));

  return max (max (known, strongest) * quality, least);
}

/* Frames take turns with two tallies, which saves a launch that clears one. */
INLINE void
clear_other_tally (__global HarrisTally *tallies, uint turn)
{
  if (get_global_id (0) == 0 && get_global_id (1) == 0)
    tallies[turn ^ 1] = (HarrisTally){ 0, 0 };
}
