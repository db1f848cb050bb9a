/* The sums over a window, of WINDOW pixels a side, that Lucas-Kanade needs.
 *
 * With T the window in one frame, g its gradient, J the other frame and w a weight, the shift d
 * solves
 *
 *   sum a (J(x + d) - T(x)) = 0,   where a = w (g - mean g).
 *
 * The a sum to zero, so a change of brightness has no effect. J(x + d) is bilinear, so within one
 * cell of the pixel grid the left side is bilinear too: the sums at the cell's four corners give it
 * for every d there, and Gauss-Newton steps read no pixels until they leave the cell. */
#include "kernels/flow/lanes.h"

#define RADIUS ((WINDOW - 1) * 0.5f)

/* A patch is a window with a border of one pixel. Strips may run past both. */
#define PATCH (WINDOW + 2)
#define PITCH (STRIPS_ACROSS (PATCH) * LANES)
#define PLANE (PITCH * (PATCH + 2))

typedef struct {
  Lanes patch[PLANE / LANES], ax[PLANE / LANES], ay[PLANE / LANES];
  Lanes across[PITCH / LANES], down[PITCH / LANES]; /* w is their product */
  float scratch[SCRATCH_FLOATS];
} Work;

#define AT(plane, x, y) (plane)[(y) * (PITCH / LANES) + (uint) (x) / LANES]

typedef struct {
  __global const uchar *pixels;
  int stride;
  int2 size;
} Picture;

/* The columns and rows (left, top, right, bottom; inclusive) of two windows, given by their top
 * left pixels, that can be interpolated in both pictures. The first needs its border too. */
INLINE int4
overlap_of (int2 first, int2 second, int2 size)
{
  return (int4) (max (max (1 - first, -second), (int2) 0),
      min (min (size - 3 - first, size - 2 - second), (int2) (WINDOW - 1)));
}

/* Along one axis. */
INLINE Lanes
weight_at (Lanes place, float low, float high, float taper)
{
  Lanes out = (place - RADIUS) * (1 / (RADIUS + 1));

  return place >= low && place <= high ? 1 - taper * out * out : 0;
}

/* With a `taper` of 1 the weights fall to nothing just outside the window; with 0 they are even.
 * They are ready after the next sample_patch(). */
INLINE void
set_weights (SHARED Work *work, int4 overlap, float taper)
{
  share ();
  for (int i = ITEM; i < PITCH / LANES; i += ITEMS) {
    Lanes place = (float) (i * LANES) + LANE_NUMBERS;

    work->across[i] = weight_at (place, overlap.s0, overlap.s2, taper);
    work->down[i] = weight_at (place, overlap.s1, overlap.s3, taper);
  }
}

#define ROW_WEIGHT(work, y) ((SHARED const float *) (work)->down)[y]

/* Interpolates the patch of the window whose top left corner is at `corner`. */
INLINE void
sample_patch (Picture picture, float2 corner, SHARED Lanes *patch)
{
  float2 cell = floor (corner), part = corner - cell;
  __global const uchar *first =
      picture.pixels + (((int) cell.y - 1) * picture.stride + (int) cell.x - 1);

  FOR_EACH_STRIP (PATCH, left, top)
  {
    __global const uchar *at = first + (top * picture.stride + left);
    Lanes above = PIXELS (at) + part.x * (PIXELS (at + 1) - PIXELS (at));

    UNROLL_ROWS
    for (int y = 0; y < STRIP_ROWS (PATCH); y++) {
      at += picture.stride;

      Lanes below = PIXELS (at) + part.x * (PIXELS (at + 1) - PIXELS (at));
      AT (patch, left, top + y) = above + part.y * (below - above);
      above = below;
    }
  }
  share ();
}

/* The `i`th of three neighbours in a row of a patch, of which the first is at (x, y). */
INLINE Lanes
neighbour (SHARED const Lanes *patch, int x, int y, int i)
{
  return FLOATS ((SHARED const float *) &AT (patch, x, y) + i);
}

INLINE Lanes
difference_at (SHARED const Lanes *patch, int x, int y)
{
  return neighbour (patch, x, y, 2) - neighbour (patch, x, y, 0);
}

INLINE Lanes
smooth_at (SHARED const Lanes *patch, int x, int y)
{
  return (3.0f / 32) * (neighbour (patch, x, y, 0) + neighbour (patch, x, y, 2)) +
      (10.0f / 32) * neighbour (patch, x, y, 1);
}

typedef struct {
  float3 inverse; /* xx, xy and yy of the inverse of sum a g' */
  float2 target; /* sum a T */
  bool textured;
} Template;

/* The least mean square of the gradient, in grey levels a pixel, in the window's weakest direction.
 */
#define MIN_TEXTURE 0.05f

/* From the patch, leaves a in `work`. The gradient is Scharr's. */
INLINE Template
take_template (SHARED Work *work)
{
  Lanes sums[8] = { 0 }, targets[8] = { 0 };

  FOR_EACH_STRIP (WINDOW, left, top)
  {
    Lanes across = work->across[(uint) left / LANES];
    /* Of three rows, from the one above. */
    Lanes differences[3] = { difference_at (work->patch, left, top),
      difference_at (work->patch, left, top + 1) };
    Lanes smooths[3] = { smooth_at (work->patch, left, top),
      smooth_at (work->patch, left, top + 1) };

    UNROLL_ROWS
    for (int y = 0; y < STRIP_ROWS (WINDOW); y++) {
      differences[2] = difference_at (work->patch, left, top + y + 2);
      smooths[2] = smooth_at (work->patch, left, top + y + 2);

      Lanes weight = across * ROW_WEIGHT (work, top + y);
      Lanes gx = (3.0f / 32) * (differences[0] + differences[2]) + (10.0f / 32) * differences[1];
      Lanes gy = smooths[2] - smooths[0], ax = weight * gx, ay = weight * gy;

      AT (work->ax, left, top + y) = ax;
      AT (work->ay, left, top + y) = ay;
      sums[0] += weight;
      sums[1] += ax;
      sums[2] += ay;
      sums[3] += ax * gx;
      sums[4] += ax * gy;
      sums[5] += ay * gy;
      differences[0] = differences[1];
      differences[1] = differences[2];
      smooths[0] = smooths[1];
      smooths[1] = smooths[2];
    }
  }

  float8 sum = total (sums, work->scratch);
  float2 mean = sum.s12 / max (sum.s0, 1.0f);
  FOR_EACH_STRIP (WINDOW, left, top)
  {
    Lanes across = work->across[(uint) left / LANES];

    UNROLL_ROWS
    for (int y = 0; y < STRIP_ROWS (WINDOW); y++) {
      Lanes weight = across * ROW_WEIGHT (work, top + y);
      Lanes value = neighbour (work->patch, left, top + y + 1, 1);

      targets[0] += value * (AT (work->ax, left, top + y) -= weight * mean.x);
      targets[1] += value * (AT (work->ay, left, top + y) -= weight * mean.y);
    }
  }

  float3 g = sum.s345 - sum.s112 * mean.xyy;
  float determinant = g.x * g.z - g.y * g.y, trace = g.x + g.z;
  /* determinant / trace is between half of the smaller eigenvalue and all of it. */
  return (Template){ (float3) (g.z, -g.y, g.x) / determinant, total (targets, work->scratch).s01,
    trace > 0 && determinant > trace * MIN_TEXTURE * max (sum.s0, 1.0f) };
}

/* sum a J, as x and y, for the window at a cell's top left, top right, bottom left and bottom
 * right. */
INLINE float8
correlate (SHARED Work *work, Picture picture, int2 cell)
{
  __global const uchar *first = picture.pixels + (cell.y * picture.stride + cell.x);
  Lanes sums[8] = { 0 };

  FOR_EACH_STRIP (WINDOW, left, top)
  {
    __global const uchar *at = first + (top * picture.stride + left);
    Lanes above = PIXELS (at), above_right = PIXELS (at + 1);

    UNROLL_ROWS
    for (int y = 0; y < STRIP_ROWS (WINDOW); y++) {
      at += picture.stride;

      Lanes below = PIXELS (at), below_right = PIXELS (at + 1);
      Lanes ax = AT (work->ax, left, top + y), ay = AT (work->ay, left, top + y);
      sums[0] += ax * above;
      sums[1] += ay * above;
      sums[2] += ax * above_right;
      sums[3] += ay * above_right;
      sums[4] += ax * below;
      sums[5] += ay * below;
      sums[6] += ax * below_right;
      sums[7] += ay * below_right;
      above = below;
      above_right = below_right;
    }
  }
  return total (sums, work->scratch);
}

/* The normalised correlation of two patches' windows, from -1 to 1; 0 if either is flat. */
INLINE float
likeness_of (SHARED Work *work, SHARED const Lanes *first, SHARED const Lanes *second)
{
  Lanes sums[8] = { 0 };

  FOR_EACH_STRIP (WINDOW, left, top)
  {
    Lanes across = work->across[(uint) left / LANES];

    for (int y = top; y < top + STRIP_ROWS (WINDOW); y++) {
      Lanes weight = across * ROW_WEIGHT (work, y);
      Lanes a = neighbour (first, left, y + 1, 1) - 128;
      Lanes b = neighbour (second, left, y + 1, 1) - 128;

      sums[0] += weight;
      sums[1] += weight * a;
      sums[2] += weight * b;
      sums[3] += weight * a * a;
      sums[4] += weight * a * b;
      sums[5] += weight * b * b;
    }
  }

  float8 sum = total (sums, work->scratch);
  float3 moments = sum.s345 - sum.s112 * sum.s122 / max (sum.s0, 1.0f);
  return moments.x > 0 && moments.z > 0 ? moments.y * rsqrt (moments.x * moments.z) : 0;
}
