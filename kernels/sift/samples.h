/* Descriptors: histograms of the gradients' directions over regions that turn with the keypoint.
 * Here is what each pixel adds to them.
 *
 *   GLOH  0 for SIFT's 4 x 4 cells of 8 directions, 1 for a centre and two rings of 8 sectors, with
 *         16 directions each */

#include "kernels/sift/gradients.h"

#if GLOH
#define LENGTH SIFT_GLOH_LENGTH
#define DIRECTIONS 16
#else
#define LENGTH SIFT_LENGTH
#define DIRECTIONS 8
#endif

#define CELL_SIGMAS 3
#define HALF_SIDE 2.5f /* in cells, as far as interpolation reaches */
#define CLIP 0.2f
#define NORM 512

/* A patch, ready for sampling. */
typedef struct {
  __global const float *centre;
  int stride;
  Window window;
  float turn;
  float cosine, sine; /* divided by the width of a cell, or for GLOH by the radius */
  float radius;
  float2 slope, reach; /* of SIFT's two pairs of sides: their middle a row, and half their gap */
} Frame;

INLINE Frame
frame_of (__global const float *pyramid, SiftPatch patch)
{
  float cell = CELL_SIGMAS * patch.site.sigma, radius = rint (cell * HALF_SIDE * M_SQRT2_F);
  float cosine = patch.cosine, sine = patch.sine;
  float unit = GLOH ? 1.0f / radius : quick_divide (1.0f, cell);
  float2 inverse = (float2) (quick_divide (1.0f, fabs (cosine) < 1e-4f ? 1e-4f : cosine),
      quick_divide (1.0f, fabs (sine) < 1e-4f ? 1e-4f : sine));
  int extent = (int) (GLOH ? radius : cell * HALF_SIDE * (fabs (cosine) + fabs (sine)));

  return (Frame){ pyramid + patch.site.at, patch.site.stride, window_around (patch.site, extent),
    patch.turn, cosine * unit, sine * unit, radius, (float2) (sine, -cosine) * inverse,
    cell * HALF_SIDE * fabs (inverse) };
}

/* The first and last column of a row that lie in the patch. */
INLINE int2
span_of (const Frame *frame, int y)
{
#if GLOH
  float right = sqrt (frame->radius * frame->radius - y * y + 0.5f), left = -right;
#else
  float2 from = frame->slope * y - frame->reach, to = frame->slope * y + frame->reach;
  float left = from.x > from.y ? from.x : from.y, right = to.x < to.y ? to.x : to.y;
#endif
  int first = (int) left, last = (int) right;

  return (int2) (max (first + (first < left), frame->window.left),
      min (last - (last > right), frame->window.right));
}

/* A pixel's share of four regions, which each divide it between two directions. */
typedef struct {
  ints region[4];
  floats weight[4];
  ints direction;
  floats onward; /* the part that goes to the next direction */
} Sample;

#if GLOH

INLINE void
spread (Sample *sample, floats u, floats v, floats magnitude)
{
  /* The shares jump halfway between rings, and some drivers' native_ functions have 12 bits. */
  floats rho = 15 * sqrt (u * u + v * v), sectors = 8 * direction (u, v);
  floats rings = rho < 6 ? rho * (1.0f / 6) : rho < 11 ? (rho - 1) * 0.2f : (rho - 3) * 0.25f;

  rings = smaller (rings, 2.9999f);
  magnitude *= decay (rho * (1 / 7.5f));

  ints ring = TO_INTS (rings), sector = TO_INTS (sectors);
  floats outward = rings - TO_FLOATS (ring), around = sectors - TO_FLOATS (sector);
  /* Pixels exactly halfway must not depend on rounding. */
  ints other = outward > 0.5001f ? ring + 1 : ring - 1;
  floats shares[2] = { 1 - outward, other >= 0 && other <= 2 ? outward : 0 };

#pragma unroll
  for (int i = 0; i < 4; i++) {
    ints target = i < 2 ? ring : clamp (other, (ints) 0, (ints) 2);

    sample->region[i] = target == 0 ? 0 : 8 * target - 7 + ((sector + i % 2) & 7);
    sample->weight[i] = magnitude * shares[i / 2] * (i % 2 ? around : 1 - around);
  }
}

#else

/* The first of the two cells on an axis that a pixel adds to, and their shares. The pair never
 * leaves the grid: at its edge one of the shares is 0. */
INLINE ints
share_between_cells (floats position, floats *shares)
{
  ints first = TO_INTS (smaller (larger (position, 0), 2));

  position -= TO_FLOATS (first);
  shares[0] = positive_part (1 - fabs (position));
  shares[1] = positive_part (1 - fabs (position - 1));
  return first;
}

INLINE void
spread (Sample *sample, floats u, floats v, floats magnitude)
{
  floats across[2], down[2];
  ints first = 4 * share_between_cells (v + 1.5f, down) + share_between_cells (u + 1.5f, across);

  magnitude *= decay ((u * u + v * v) * 0.125f);
#pragma unroll
  for (int i = 0; i < 4; i++) {
    sample->region[i] = first + 4 * (i / 2) + i % 2;
    sample->weight[i] = magnitude * down[i / 2] * across[i % 2];
  }
}

#endif

INLINE Sample
sample_at (const Frame *frame, Gradient gradient, floats x, floats y, float scale)
{
  floats directions = (gradient.turn + (1 - frame->turn)) * DIRECTIONS;
  ints whole = TO_INTS (directions);
  Sample sample;

  sample.direction = whole & (DIRECTIONS - 1);
  sample.onward = directions - TO_FLOATS (whole);
  spread (&sample, x * frame->cosine - y * frame->sine, x * frame->sine + y * frame->cosine,
      gradient.magnitude * scale);
  return sample;
}

/* The factor that brings clipped bins to NORM, from their sum (RootSIFT) or their sum of squares.
 */
INLINE float
final_scale (float total)
{
  return quick_divide ((float) NORM, quick_sqrt (total) + FLT_EPSILON);
}

INLINE ints
to_byte (floats value)
{
  return TO_INTS (smaller (value + 0.5f, 255));
}
