/* Gradients around a keypoint. The arithmetic is written once, for `floats`: one pixel on a GPU, and
 * eight neighbouring pixels of a row on a CPU. */

#include "kernels/sift/pyramid.h"

#if CVCL_GPU
typedef float floats;
typedef int ints;
#define LOAD_FLOATS(address) (*(address))
#define TO_INTS convert_int
#define TO_FLOATS convert_float
#else
typedef float8 floats;
typedef int8 ints;
#define LOAD_FLOATS(address) vload8 (0, address)
#define TO_INTS convert_int8
#define TO_FLOATS convert_float8
#define LANE_OFFSETS ((float8) (0, 1, 2, 3, 4, 5, 6, 7))
#endif

/* No gradient of pixels from 0 to 255 is longer. */
#define MAX_MAGNITUDE 361.0f

#if CVCL_GPU
#define larger fmax
#define smaller fmin
#define quick_divide native_divide
#define quick_sqrt native_sqrt
#define decay(t) native_exp (-(t))
#else
/* fmax and fmin spend instructions on NaN. */
INLINE floats
larger (floats a, floats b)
{
  return a > b ? a : b;
}

INLINE floats
smaller (floats a, floats b)
{
  return a < b ? a : b;
}

#define quick_divide(a, b) ((a) / (b))
#define quick_sqrt sqrt

/* exp (-t) within 2e-6, for t from 0 to 12. */
INLINE floats
decay (floats t)
{
  floats x = t * (-1.0f / 16);
  floats y = 1 + x * (1 + x * (0.5f + x * (1.0f / 6 + x * (1.0f / 24 + x * (1.0f / 120)))));

  y *= y;
  y *= y;
  y *= y;
  return y * y;
}
#endif

/* The direction of (x, y) in turns, from 0 to 1. The polynomial is OpenCV's, so that samples fall
 * into the same bins. */
INLINE floats
direction (floats x, floats y)
{
  const float per_radian = 0.5f * M_1_PI_F;
  floats across = fabs (x), up = fabs (y);
  floats c = quick_divide (smaller (across, up), larger (across, up) + 1e-16f), cc = c * c;
  floats turn = -0.04432656f * per_radian * cc + 0.15557865f * per_radian;

  turn = (turn * cc - 0.32580840f * per_radian) * cc;
  turn = (turn + 0.99978784f * per_radian) * c;
  turn = across >= up ? turn : 0.25f - turn;
  turn = x < 0 ? 0.5f - turn : turn;
  return y < 0 ? 1 - turn : turn;
}

typedef struct {
  floats magnitude, turn;
} Gradient;

/* `inside` is false for lanes past the end of a row's span, which may hold anything. */
INLINE Gradient
gradient_at (__global const float *pixel, int stride, ints inside)
{
  floats x = LOAD_FLOATS (pixel + 1) - LOAD_FLOATS (pixel - 1);
  floats y = LOAD_FLOATS (pixel - stride) - LOAD_FLOATS (pixel + stride);

  x = inside ? x : 0;
  y = inside ? y : 0;
  return (Gradient){ quick_sqrt (x * x + y * y), direction (x, y) };
}

/* Offsets from a site, inclusive. */
typedef struct {
  int left, right, top, bottom;
} Window;

/* The pixels up to `radius` away on both axes that have a gradient. */
INLINE Window
window_around (SiftSite site, int radius)
{
  return (Window){ max (-radius, 1 - site.x), min (radius, site.width - 2 - site.x),
    max (-radius, 1 - site.y), min (radius, site.height - 2 - site.y) };
}

/* Keypoints come strongest first, so each lies somewhere else in memory. */
INLINE void
fetch_span (__global const float *row, int left, int right)
{
  for (int x = left - 1; x < right + 17; x += 16)
    fetch_early (row + min (x, right + 1));
}
