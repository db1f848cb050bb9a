/* Gradients around a keypoint. The arithmetic is written once, for `floats`: one pixel on a GPU,
 * and eight neighbouring pixels of a row on a CPU. */

#include "kernels/sift/pyramid.h"

#if CVCL_GPU
typedef float floats;
typedef int ints;
#define TO_INTS convert_int
#define TO_FLOATS convert_float
#else
typedef float8 floats;
typedef int8 ints;
#define TO_INTS convert_int8
#define TO_FLOATS convert_float8
#endif

/* No gradient of pixels from 0 to 255 is longer. */
#define MAX_MAGNITUDE 361.0f

#if CVCL_GPU
#define larger fmax
#define smaller fmin
#define positive_part(x) clamp (x, 0.0f, 1.0f) /* of at most 1; free on most GPUs */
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

INLINE float
sum_lanes (floats value)
{
  float4 sum = value.lo + value.hi;

  return (sum.x + sum.z) + (sum.y + sum.w);
}

#define positive_part(x) larger (x, 0)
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

INLINE Gradient
to_polar (floats x, floats y)
{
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

#if CVCL_GPU

INLINE Gradient
gradient_at (__global const float *pixel, int stride)
{
  return to_polar (pixel[1] - pixel[-1], pixel[-stride] - pixel[stride]);
}

#else

/* Keypoints come strongest first, so each lies somewhere else in memory. While a CPU works on one,
 * it fetches the window of the next, a cache line for each step. */
typedef struct {
  __global const float *row, *last_row;
  long at, width, stride;
} Lookahead;

INLINE Lookahead
look_at (__global const float *centre, int stride, Window window)
{
  __global const float *left = centre + window.left - 1;
  long misfit = (size_t) left / sizeof (float) % 16;

  return (Lookahead){ left - misfit + (window.top - 1) * stride,
    left - misfit + (window.bottom + 1) * stride, 0, window.right - window.left + 3 + misfit,
    stride };
}

INLINE void
look_further (Lookahead *ahead)
{
  bool wraps = ahead->at + 16 >= ahead->width;

  fetch_early (ahead->row + ahead->at);
  ahead->at = wraps ? 0 : ahead->at + 16;
  ahead->row += wraps & (ahead->row < ahead->last_row) ? ahead->stride : 0;
}

/* A CPU packs the pixels of several rows, and then works on them in short loops. No lane is idle,
 * and no loop waits on a long chain of results. */
#define PACK_ENOUGH 256
#define PACK_BLOCKS ((PACK_ENOUGH + SIFT_MAX_SPAN) / 8 + 2)

typedef struct {
  float8 x[PACK_BLOCKS], y[PACK_BLOCKS]; /* from the site */
  float8 first[PACK_BLOCKS], second[PACK_BLOCKS]; /* of the gradient */
} Pack;

INLINE float8
load_pixels (__global const float *pixels)
{
  return LOAD (__global, float, 8, pixels);
}

INLINE void
pack_block (Pack *pack, long at, float8 x, float8 y, float8 first, float8 second)
{
  *(Loose_float8 *) ((float *) pack->x + at) = x;
  *(Loose_float8 *) ((float *) pack->y + at) = y;
  *(Loose_float8 *) ((float *) pack->first + at) = first;
  *(Loose_float8 *) ((float *) pack->second + at) = second;
}

/* Appends columns `left` to `right` of row `y` to `count` pixels, and returns the new count. */
INLINE int
pack_row (
    Pack *pack, int count, __global const float *site, long stride, int y, int left, int right)
{
  __global const float *pixel = site + y * stride + left;
  float8 x = (float) left + (float8) (0, 1, 2, 3, 4, 5, 6, 7);

  for (long i = 0; i <= right - left; i += 8, pixel += 8, x += 8)
    pack_block (pack, count + i, x, y, load_pixels (pixel + 1) - load_pixels (pixel - 1),
        load_pixels (pixel - stride) - load_pixels (pixel + stride));
  return count + max (right - left + 1, 0);
}

/* Turns the gradients into magnitude and direction, and returns the number of blocks. */
INLINE int
close_pack (Pack *pack, int count, Lookahead *ahead)
{
  int blocks = (count + 7) / 8;

  pack_block (pack, count, 0, 0, 0, 0);
  for (int i = 0; i < blocks; i++) {
    Gradient gradient = to_polar (pack->first[i], pack->second[i]);

    look_further (ahead);
    pack->first[i] = gradient.magnitude;
    pack->second[i] = gradient.turn;
  }
  return blocks;
}

#endif
