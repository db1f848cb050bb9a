/* Sub-pixel corners by Foerstner's method, with the window and weights of OpenCV's cornerSubPix.
 * Near a corner, every gradient is at right angles to the line from the corner to its pixel; the
 * corner is the point that fits that best. The host defines RADIUS, of the window. */

#include "kernels/harris/corner.h"

#define MAX_STEPS 20
#define SMALL_STEP 0.01f

#define SIDE (2 * RADIUS + 1)
#define VECTORS ((SIDE + 2 + 7) / 8) /* in a row of the patch, which has a margin of one */
#define PITCH (8 * VECTORS)

#define FLOATS(pointer) LOAD (__local, float, 8, pointer)

INLINE float8
interpolate_row (Luma luma, int x, int y, float fraction)
{
  float8 left = convert_float8 (load_pixels (luma, x, y));

  return left + fraction * (convert_float8 (load_pixels (luma, x + 1, y)) - left);
}

INLINE void
sample_patch (Luma luma, float2 centre, __local float8 *patch)
{
  float2 whole = floor (centre), fraction = centre - whole;

  FOR_OWN (i, (SIDE + 2) * VECTORS)
  {
    int x = (int) whole.x - RADIUS - 1 + i % VECTORS * 8,
        y = (int) whole.y - RADIUS - 1 + i / VECTORS;
    float8 upper = interpolate_row (luma, x, y, fraction.x);

    patch[i] = upper + fraction.y * (interpolate_row (luma, x, y + 1, fraction.x) - upper);
  }
}

/* The move from the patch's centre to the best point; none if the gradients do not fix one. */
INLINE float2
solve (__local const float *patch, __local const float *weights, __local float *scratch)
{
  float8 xx = 0, xy = 0, yy = 0, along_x = 0, along_y = 0;

  FOR_OWN (i, SIDE * VECTORS)
  {
    int column = i % VECTORS * 8, row = i / VECTORS;
    __local const float *at = patch + (row + 1) * PITCH + column + 1;
    float8 dx = FLOATS (at + 1) - FLOATS (at - 1);
    float8 dy = FLOATS (at + PITCH) - FLOATS (at - PITCH);
    float8 weight = FLOATS (weights + column) * weights[row];
    float8 x = (float) (column - RADIUS) + (float8) (0, 1, 2, 3, 4, 5, 6, 7);
    float8 distance = dx * x + dy * (float) (row - RADIUS);

    xx += weight * dx * dx;
    xy += weight * dx * dy;
    yy += weight * dy * dy;
    along_x += weight * dx * distance;
    along_y += weight * dy * distance;
  }

  float a = SUM (float, ADD_LANES (xx), scratch), b = SUM (float, ADD_LANES (xy), scratch);
  float c = SUM (float, ADD_LANES (yy), scratch), determinant = a * c - b * b;
  float u = SUM (float, ADD_LANES (along_x), scratch),
        v = SUM (float, ADD_LANES (along_y), scratch);
  return determinant > FLT_EPSILON * a * c ? (float2) (c * u - b * v, a * v - b * u) / determinant
                                           : 0;
}

/* A corner that would leave the frame or its first window stays where it was.
 * Grid: one group per point. */
__kernel
GROUP_SIZE (LANES, 1) void harris_refine (
    __global const uchar *pixels, int width, int height, int stride, __global Point *points)
{
  __local float8 patch[(SIDE + 2) * VECTORS + 1];
  __local float weights[PITCH], scratch[LANES];
  Luma luma = { pixels, width, height, stride };
  __global Point *point = points + get_group_id (0);
  float2 start = { point->x, point->y }, centre = start;
  bool moving = true;

  FOR_OWN (i, PITCH)
  {
    float distance = (float) (i - RADIUS) / RADIUS;

    weights[i] = i < SIDE ? exp (-distance * distance) : 0;
  }
  /* The last vector reads this with a weight of 0, which would not cancel a NaN. */
  if (get_local_id (0) == 0)
    patch[(SIDE + 2) * VECTORS] = 0;
  for (int step = 0; step < MAX_STEPS && moving; step++) {
    sample_patch (luma, centre, patch);
    MEET ();

    float2 move = solve ((__local float *) patch, weights, scratch);
    centre += move;
    moving = dot (move, move) > SMALL_STEP * SMALL_STEP;
    if (!(centre.x >= 0 && centre.x <= width - 1 && centre.y >= 0 && centre.y <= height - 1)) {
      centre = start;
      moving = false;
    }
  }

  barrier (CLK_GLOBAL_MEM_FENCE);
  if (get_local_id (0) == 0 && all (fabs (centre - start) <= RADIUS)) {
    point->x = centre.x;
    point->y = centre.y;
  }
}
