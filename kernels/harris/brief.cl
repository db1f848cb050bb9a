/* Rotation-aware BRIEF. A corner's direction points at the centroid of the brightness in a disc
 * around it. Each bit compares the sums of two 5x5 boxes, whose places turn with that direction. */

#include "kernels/harris/corner.h"

#define SIDE (2 * BRIEF_RADIUS + 1)
#define PITCH 32
#define BOX (2 * (BRIEF_RADIUS - BRIEF_REACH) + 1)
#define BOX_ROWS (SIDE - BOX + 1)

/* Copies the patch, and returns the first moments of the disc in it. */
INLINE int2
load_patch (Luma luma, int2 centre, __local ushort8 *patch, __local int *scratch)
{
  int8 along_x = 0, along_y = 0;

  FOR_OWN (i, SIDE * PITCH / 8)
  {
    int left = i % (PITCH / 8) * 8 - BRIEF_RADIUS, y = i / (PITCH / 8) - BRIEF_RADIUS;
    uchar8 pixels = load_pixels (luma, centre.x + left, centre.y + y);
    int8 x = left + (int8) (0, 1, 2, 3, 4, 5, 6, 7);
    int8 in_disc = convert_int8 (pixels) & (x * x + y * y <= BRIEF_RADIUS * (BRIEF_RADIUS + 1));

    patch[i] = convert_ushort8 (pixels);
    along_x += in_disc * x;
    along_y += in_disc * y;
  }

  int moment_x = SUM (int, ADD_LANES (along_x), scratch);
  return (int2) (moment_x, SUM (int, ADD_LANES (along_y), scratch));
}

/* Each output is the sum of BOX inputs, `spacing` apart. */
INLINE void
add_boxes (__local const ushort8 *in, int spacing, __local ushort8 *out)
{
  FOR_OWN (i, BOX_ROWS * PITCH / 8)
  {
    ushort8 sum = 0;

#pragma unroll
    for (int tap = 0; tap < BOX; tap++)
      sum += LOAD (__local, ushort, 8, (__local const ushort *) (in + i) + tap * spacing);
    out[i] = sum;
  }
  MEET ();
}

/* The box sums at eight places of the pattern, turned towards `direction`. */
INLINE int8
sample (__local const ushort *boxes, __global const char8 *pattern, float2 direction)
{
  float8 u = convert_float8 (pattern[0]), v = convert_float8 (pattern[1]);
  int8 x = convert_int8 (u * direction.x - v * direction.y + (BRIEF_REACH + 0.5f));
  int8 at = convert_int8 (u * direction.y + v * direction.x + (BRIEF_REACH + 0.5f)) * PITCH + x;

  return (int8) (boxes[at.s0], boxes[at.s1], boxes[at.s2], boxes[at.s3], boxes[at.s4], boxes[at.s5],
      boxes[at.s6], boxes[at.s7]);
}

/* For each byte, `pattern` holds eight x, then eight y, of the first boxes, and then of the second.
 * Grid: one group per point. */
__kernel
GROUP_SIZE (LANES, 1) void harris_brief (__global const uchar *pixels, int width, int height,
    int stride, __global const char8 *pattern, __global Point *points, __global uchar *descriptors)
{
  __local ushort8 patch[SIDE * PITCH / 8], columns[BOX_ROWS * PITCH / 8 + 1];
  __local int scratch[LANES];
  __global Point *point = points + get_group_id (0);
  int2 centre = { point->x + 0.5f, point->y + 0.5f };
  int2 moments = load_patch ((Luma){ pixels, width, height, stride }, centre, patch, scratch);
  float2 direction =
      moments.x || moments.y ? normalize (convert_float2 (moments)) : (float2) (1, 0);

  add_boxes (patch, PITCH, columns);
  add_boxes (columns, 1, patch);

  __local const ushort *boxes = (__local const ushort *) patch;
  FOR_OWN (byte, BRIEF_BYTES)
  {
    int8 darker = sample (boxes, pattern + 4 * byte, direction) <
        sample (boxes, pattern + 4 * byte + 2, direction);
    int8 bits = darker & (int8) (1, 2, 4, 8, 16, 32, 64, 128);

    descriptors[get_group_id (0) * BRIEF_BYTES + byte] = ADD_LANES (bits);
  }

  if (get_local_id (0) == 0) {
    float angle = degrees (atan2 (direction.y, direction.x));

    angle += angle < 0 ? 360 : 0;
    point->angle = angle < 360 ? angle : 0;
  }
}
