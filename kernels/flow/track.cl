/* Follows points from one pyramid to the next, and back again as a check.
 *
 * The host defines WINDOW. Only the pixels of a window that lie in both frames count. */
#include "kernels/flow/window.h"

/* Of one level. */
#define MAX_STEPS 30
/* A step this short ends a level, and a cell's sums serve this far outside it. In its pixels. */
#define PRECISION(level) ((level) ? 0.05f : 0.005f)
#define SLACK(level) ((level) ? 0.25f : 0.01f)
/* The frame's own level favours the middle of the window, which drifts less when the picture turns
 * or grows. The others need all the reach that they can get. */
#define TAPER(level) ((level) ? 0.0f : 1.0f)

/* A second try starts so near its answer that the way back proves little, so it must look more
 * alike. */
#define MIN_LIKENESS(again) ((again) ? 0.8f : 0.4f)
#define NEIGHBOUR_BITS 11

typedef struct {
  float2 shift, last_step;
  float gain;
  int steps; /* MAX_STEPS once the level is finished */
} Descent;

INLINE Picture
picture_of (__global const uchar *pyramid, CvclFlowLevel level)
{
  return (Picture){ pyramid + level.offset, level.stride, (int2) (level.width, level.height) };
}

INLINE bool
is_within (float2 point, float2 low, float2 high)
{
  return point.x >= low.x && point.y >= low.y && point.x <= high.x && point.y <= high.y;
}

/* Of the window at `corner`, kept where reading it is safe. */
INLINE int2
cell_of (float2 corner, int2 size)
{
  return convert_int2 (floor (clamp (corner, (float2) -WINDOW, convert_float2 (size))));
}

/* Takes Gauss-Newton steps until they settle or leave the cell. `origin` is the shift that puts the
 * window on the cell's top left. */
INLINE Descent
descend (Descent self, Template template, float8 corners, float2 origin, int level)
{
  bool inside = true;

  self.steps = template.textured ? self.steps : MAX_STEPS;
  while (inside && self.steps < MAX_STEPS) {
    float2 part = self.shift - origin;
    float4 sides = corners.lo + part.y * (corners.hi - corners.lo);
    float2 error = template.target - (sides.lo + part.x * (sides.hi - sides.lo));
    float2 step = template.inverse.xy * error.x + template.inverse.yz * error.y;
    float2 turn = step * self.last_step, last = self.last_step * self.last_step;

    /* The smoothed gradient understates fine texture, where whole steps overshoot. */
    self.gain *= turn.x + turn.y < -0.5f * (last.x + last.y) ? 0.5f : 1;
    self.last_step = step;
    step *= self.gain;
    self.shift += step;
    self.steps = step.x * step.x + step.y * step.y > PRECISION (level) * PRECISION (level)
        ? self.steps + 1
        : MAX_STEPS;
    inside = is_within (self.shift - origin, -SLACK (level), 1 + SLACK (level));
  }
  return self;
}

/* Where the point is in `to`, searching from a shift of `guess` and from `level` down; or
 * FLOW_LOST, also if `level` is negative. */
INLINE float2
follow (SHARED Work *work, __global const uchar *from, __global const uchar *to,
    __global const CvclFlowLevel *levels, int level, float2 point, float2 guess)
{
  Descent descent = { guess / (float) (1 << max (level, 0)), 0, 1, 0 };
  bool found = false;

  /* Once for each level, and again whenever the frame's edge cuts the window differently. */
  while (level >= 0) {
    Picture picture = picture_of (to, levels[level]);
    float2 corner = point * as_float ((127 - level) << 23) - RADIUS; /* halved `level` times */
    int2 home = cell_of (corner, picture.size),
         cell = cell_of (corner + descent.shift, picture.size);
    int4 overlap = overlap_of (home, cell, picture.size);

    set_weights (work, overlap, TAPER (level));
    sample_patch (picture_of (from, levels[level]), corner, work->patch);

    Template template = take_template (work);
    do {
      descent = descend (descent, template, correlate (work, picture, cell),
          convert_float2 (cell) - corner, level);
      cell = cell_of (corner + descent.shift, picture.size);
    } while (descent.steps < MAX_STEPS && all (overlap == overlap_of (home, cell, picture.size)));

    found = template.textured &&
        is_within (point + descent.shift, -0.5f, convert_float2 (picture.size) - 0.5f);
    if (descent.steps == MAX_STEPS) {
      descent = (Descent){ descent.shift * (level ? 2.0f : 1.0f), 0, 1, 0 };
      level--;
    }
  }
  return found ? point + descent.shift : FLOW_LOST;
}

/* The shift of the nearest point that the first try found, among an even sample of them. */
INLINE bool
borrow_shift (SHARED Work *work, __global const float2 *points, __global const float2 *found,
    int count, float2 point, float2 *shift)
{
  int skip = (count >> NEIGHBOUR_BITS) + 1;
  uint nearest = UINT_MAX;

  /* Positive floats order as their bits do, and the lowest of those give way to the index. */
#pragma unroll 8
  for (int i = ITEM; i * skip < count; i += ITEMS) {
    float2 apart = points[i * skip] - point;
    uint key = as_uint (apart.x * apart.x + apart.y * apart.y) >> NEIGHBOUR_BITS << NEIGHBOUR_BITS;

    nearest = min (nearest, found[i * skip].x == FLOW_LOST ? UINT_MAX : key | i);
  }
  nearest = least (nearest, work->scratch);

  int index = nearest == UINT_MAX ? 0 : nearest % (1 << NEIGHBOUR_BITS) * skip;
  *shift = found[index] - points[index];
  return nearest != UINT_MAX;
}

INLINE float
compare_windows (SHARED Work *work, Picture before, Picture after, float2 point, float2 end)
{
  int2 size = before.size;

  set_weights (
      work, overlap_of (cell_of (point - RADIUS, size), cell_of (end - RADIUS, size), size), 1);
  sample_patch (before, point - RADIUS, work->patch);
  sample_patch (after, end - RADIUS, work->ax);
  return likeness_of (work, work->patch, work->ax);
}

/* Where the point has gone, if it comes back again and looks the same; or FLOW_LOST. */
INLINE float2
follow_and_check (SHARED Work *work, __global const uchar *before, __global const uchar *after,
    __global const CvclFlowLevel *levels, int level, float2 point, float2 guess, float max_error,
    float min_likeness)
{
  float2 at = point, end = FLOW_LOST;
  bool good = true;

  /* Strips that run past the window read these, and give them no weight. */
  for (int i = ITEM; i < PLANE / LANES; i += ITEMS)
    work->patch[i] = work->ax[i] = 0;

#pragma unroll 1
  for (int back = 0; back < 2; back++) {
    at = follow (work, back ? after : before, back ? before : after, levels, good ? level : -1, at,
        back ? -guess : guess);
    good &= at.x != FLOW_LOST;
    end = back ? end : at;
  }
  good &= distance (at, point) <= max_error;

  float likeness = compare_windows (work, picture_of (before, levels[0]),
      picture_of (after, levels[0]), point, good ? end : point);
  return good && likeness >= min_likeness ? end : FLOW_LOST;
}

/* Writes where each point has gone, or FLOW_LOST. The first launch starts at level `top` from no
 * motion. The second has `again` set: it keeps what the first found in `earlier`, and tries the
 * others from the motion of a neighbour, without the coarse levels that may have misled them.
 * Grid: one group for each point, which lies within the frame. */
__kernel
GROUP_SIZE (ITEMS, 1) void flow_track (__global const uchar *before, __global const uchar *after,
    __global const CvclFlowLevel *levels, int top, __global const float2 *points, int count,
    float max_error, int again, __global const float2 *earlier, __global float2 *found)
{
  SHARED Work work;
  int index = get_group_id (0);
  float2 point = points[index], end = again ? earlier[index] : FLOW_LOST, guess;
  bool wanted = end.x == FLOW_LOST;
  bool guessed = borrow_shift (
      &work, points, again ? earlier : points, again && wanted ? count : 0, point, &guess);

  if (wanted && (guessed || !again))
    end = follow_and_check (&work, before, after, levels, again ? 0 : top, point, guess, max_error,
        MIN_LIKENESS (again));
  if (ITEM == 0)
    found[index] = end;
}
