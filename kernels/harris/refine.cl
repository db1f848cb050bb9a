/* Sub-pixel corners by Foerstner's method, with the window and weights of OpenCV's cornerSubPix.
 * Near a corner, every gradient is at right angles to the line from the corner to its pixel; the
 * corner is the point that fits that best. The host defines RADIUS, of the window. */

#include "kernels/harris/corner.h"

#define MAX_STEPS 20
#define SMALL_STEP 0.01f

/* An item takes a run of pixels: a vector on a CPU, and one on a GPU, where a run to each item
 * would scatter the group's accesses. */
#if CVCL_GPU
#define RUN 1
typedef float Run;
#define PLACES 0.0f
#define READ(pointer) (*(pointer))
#define TOTAL(run) SUM (float, run, scratch)
#define PIXELS(luma, x, y) (float) pixel_row (luma, y)[clamp (x, 0, (luma).width - 1)]
#else
#define RUN 8
typedef float8 Run;
#define PLACES (float8) (0, 1, 2, 3, 4, 5, 6, 7)
#define READ(pointer) LOAD (__local, float, 8, pointer)
#define TOTAL(run) ADD_LANES (run)
#define PIXELS(luma, x, y) convert_float8 (load_pixels (luma, x, y))
#endif

#define SIDE (2 * RADIUS + 1)
#define WINDOW_RUNS ((SIDE + RUN - 1) / RUN)
#define PATCH_RUNS ((SIDE + 2 + RUN - 1) / RUN) /* in a row; the patch has a margin of one */
#define PITCH (RUN * PATCH_RUNS)

INLINE Run
interpolate_row (Luma luma, int x, int y, float fraction)
{
  Run left = PIXELS (luma, x, y);

  return left + fraction * (PIXELS (luma, x + 1, y) - left);
}

INLINE void
sample_patch (Luma luma, float2 centre, __local Run *patch)
{
  int2 first = convert_int2 (centre) - RADIUS - 1;
  float2 fraction = centre - convert_float2 (convert_int2 (centre));

  FOR_OWN (i, (SIDE + 2) * PATCH_RUNS)
  {
    int x = first.x + i % PATCH_RUNS * RUN, y = first.y + i / PATCH_RUNS;
    Run upper = interpolate_row (luma, x, y, fraction.x);

    patch[i] = upper + fraction.y * (interpolate_row (luma, x, y + 1, fraction.x) - upper);
  }
}

/* The move from the patch's centre to the best point; none if the gradients do not fix one. */
INLINE float2
solve (__local const float *patch, __local const float *weights, __local float *scratch)
{
  Run xx = 0, xy = 0, yy = 0, along_x = 0, along_y = 0;

  FOR_OWN (i, SIDE * WINDOW_RUNS)
  {
    int column = i % WINDOW_RUNS * RUN, row = i / WINDOW_RUNS;
    __local const float *at = patch + (row + 1) * PITCH + column + 1;
    Run dx = READ (at + 1) - READ (at - 1), dy = READ (at + PITCH) - READ (at - PITCH);
    Run weight = READ (weights + column) * weights[row];
    Run distance = dx * ((float) (column - RADIUS) + PLACES) + dy * (float) (row - RADIUS);

    xx += weight * dx * dx;
    xy += weight * dx * dy;
    yy += weight * dy * dy;
    along_x += weight * dx * distance;
    along_y += weight * dy * distance;
  }

  float a = TOTAL (xx), b = TOTAL (xy), c = TOTAL (yy), u = TOTAL (along_x), v = TOTAL (along_y);
  float determinant = a * c - b * b;
  return determinant > FLT_EPSILON * a * c ? (float2) (c * u - b * v, a * v - b * u) / determinant
                                           : 0;
}

/* A corner that would leave the frame or its first window stays where it was.
 * Grid: one group per point. */
__kernel
GROUP_SIZE (LANES, 1) void harris_refine (
    __global const uchar *pixels, int width, int height, int stride, __global Point *points)
{
  __local Run patch[(SIDE + 2) * PATCH_RUNS + 1];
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
    patch[(SIDE + 2) * PATCH_RUNS] = 0;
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
