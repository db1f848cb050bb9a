/* Projective point-to-plane ICP with a photometric term. The method is in
 * common/vision/icp/dense.c, and the derivation of the equations in dense.md beside this file. */

#define MOMENTS 3

#include "kernels/icp/dense-solve.h"
#include "kernels/icp/dense-totals.h"
#include "kernels/icp/pyramid.h"

/* Distances from the fixed surface, as shares of depth: of a match on the coarsest level, of one on
 * the others, and of an inlier. */
#define TOP_GATE 0.2f
#define GATE 0.05f
#define INLIER_GATE 0.02f
/* The residuals are weighted as samples of Student's t with this many degrees of freedom. */
#define FREEDOM 4.0f
/* Radians by which colour may be off from depth, through calibration, timing and a rolling shutter.
 * It bounds the say of a sharp edge. */
#define MISALIGNMENT 0.003f

/* A larger level gives only some of its rows, every third at 640x480. By then noise has averaged
 * out, and what errors remain are common to whole regions. */
#define ENOUGH_PIXELS 100000

/* What is the same for all pixels of an iteration. */
typedef struct {
  CvclDenseLevel level;
  Affine motion;
  float inverse_fx, inverse_fy;
  float gate2, depth_spread, luma_spread, luma_gain, contrast, brightness;
  float nearness2; /* 1 / the scene's depth squared: a sensor's error grows as depth squared */
  int use_luma, on_top, wide;
} Pass;

/* A moving point in the fixed camera. */
typedef struct {
  vfloat x, y, inverse_depth; /* x / z, y / z, 1 / z */
  vfloat du, dv; /* from the centre of its texel, in pixels */
  vint texel, visible;
} Projection;

INLINE Projection
project (const Pass *pass, int column, int row, vfloat inverse_depth)
{
  CvclIcpCamera camera = pass->level.camera;
  Affine m = pass->motion;
  vfloat ray_x = (TO_FLOAT (column + LANE_INDEX) - camera.cx) * pass->inverse_fx;
  float3 rest = m.y * ((row - camera.cy) * pass->inverse_fy) + m.z;
  vfloat z = m.x.z * ray_x + rest.z + m.t.z * inverse_depth;
  vfloat shrink = DIVIDE ((vfloat) 1, z);
  vfloat x = (m.x.x * ray_x + rest.x + m.t.x * inverse_depth) * shrink;
  vfloat y = (m.x.y * ray_x + rest.y + m.t.y * inverse_depth) * shrink;
  vfloat u = x * camera.fx + camera.cx, v = y * camera.fy + camera.cy;
  Projection p;

  p.visible = (inverse_depth > 0) & (z > 0.01f) & (u > 0) & (u < (float) (camera.width - 1)) &
      (v > 0) & (v < (float) (camera.height - 1));
  /* The other lanes get harmless values, and later no weight. */
  p.x = only_if (p.visible, x);
  p.y = only_if (p.visible, y);
  p.inverse_depth = p.visible ? inverse_depth * shrink : (vfloat) 1;
  u = only_if (p.visible, u);
  v = only_if (p.visible, v);

  vint nearest_u = TO_INT (u + 0.5f), nearest_v = TO_INT (v + 0.5f);
  p.du = u - TO_FLOAT (nearest_u);
  p.dv = v - TO_FLOAT (nearest_v);
  p.texel = nearest_v * pass->level.stride + nearest_u;
  return p;
}

/* A residual that grows by (gx, gy, gz) . d / z when the point moves by d. */
INLINE Equation
equation (const Projection *p, vfloat gx, vfloat gy, vfloat gz, vfloat residual, vfloat weight)
{
  Equation e = { { gx * p->inverse_depth, gy * p->inverse_depth, gz * p->inverse_depth,
                     p->y * gz - gy, gx - p->x * gz, p->x * gy - p->y * gx, residual },
    weight };

  return e;
}

INLINE void
add_luma (Totals *totals, const Pass *pass, const Projection *p, vint4 texel, vfloat luma,
    vint matched, vint inlier)
{
  vfloat gu = low_short (texel.w) * (1 / GRADIENT_UNIT);
  vfloat gv = high_short (texel.w) * (1 / GRADIENT_UNIT);
  vfloat fixed = AS_FLOAT (texel.z) + gu * p->du + gv * p->dv - 128, moving = luma - 128;
  vfloat residual = fixed - (pass->contrast * moving + pass->brightness);
  vfloat residual2 = residual * residual;
  vfloat gx = gu * pass->level.camera.fx, gy = gv * pass->level.camera.fy;
  vfloat spread = pass->luma_spread + FREEDOM * MISALIGNMENT * MISALIGNMENT * (gx * gx + gy * gy);
  vfloat weight = only_if (matched, DIVIDE ((vfloat) pass->luma_gain, spread + residual2));
  vfloat *sums = totals->sums;

  totals_add (totals, equation (p, gx, gy, -gx * p->x - gy * p->y, residual, weight));
  sums[CVCL_DENSE_LUMA_WEIGHT] += weight;
  sums[CVCL_DENSE_LUMA_RESIDUAL] += weight * residual;
  sums[CVCL_DENSE_LUMA_RESIDUAL2] += weight * residual2;
  moving = only_if (inlier, moving);
  fixed = only_if (inlier, fixed);
  sums[CVCL_DENSE_LUMA] += moving;
  sums[CVCL_DENSE_LUMA + 1] += fixed;
  sums[CVCL_DENSE_LUMA2] += moving * moving;
  sums[CVCL_DENSE_LUMA2 + 1] += fixed * fixed;
  sums[CVCL_DENSE_LUMA_ERROR2] += only_if (inlier, residual2);
}

/* How far the surface departs from a straight line along the row, as a share of depth; 0 where it
 * breaks. */
INLINE vfloat
bend (__global const float *at)
{
  vfloat here = FLOATS_AT (at), change = fabs (FLOATS_AT (at - 1) + FLOATS_AT (at + 1) - 2 * here);

  return only_if (change < SURFACE_BREAK * here, change / here);
}

/* For the pixels from `at` on. */
INLINE void
add_pixels (Totals *totals, const Pass *pass, int at, const Projection *p,
    __global const float *inverse_depths, __global const float *lumas, __global const int4 *texels)
{
  vfloat inverse_depth = FLOATS_AT (inverse_depths + at), luma = FLOATS_AT (lumas + at);
  vint4 texel = gather4 (texels + pass->level.offset, &p->texel);
  vfloat depth = AS_FLOAT (texel.x);

  /* The texel's plane is n . X = depth. The normal is not of unit length: the weight sees to it. */
  vfloat nx = low_short (texel.y) * (1 / SLOPE_UNIT), ny = high_short (texel.y) * (1 / SLOPE_UNIT);
  vfloat along_ray = 1 + nx * (p->du * pass->inverse_fx) + ny * (p->dv * pass->inverse_fy);
  vfloat nz = along_ray - nx * p->x - ny * p->y;
  vfloat length2 = nx * nx + ny * ny + nz * nz;
  vfloat residual = along_ray - depth * p->inverse_depth, residual2 = residual * residual;

  vint overlap = p->visible & (depth > 0);
  vint matched = overlap & (residual2 < pass->gate2 * length2);
  vint inlier = overlap & (residual2 < INLIER_GATE * INLIER_GATE * length2);
  vfloat spread =
      pass->depth_spread * length2 * (pass->on_top ? (vfloat) 1 : depth * depth * pass->nearness2);
  vfloat weight = only_if (matched, DIVIDE ((vfloat) 1, spread + residual2));
  vfloat *sums = totals->sums;

  totals_add (totals, equation (p, nx, ny, nz, residual, weight));
  sums[CVCL_DENSE_POINTS] += only_if (inverse_depth > 0, 1);
  sums[CVCL_DENSE_OVERLAP] += only_if (overlap, 1);
  sums[CVCL_DENSE_INLIERS] += only_if (inlier, 1);
  sums[CVCL_DENSE_DISTANCE2] +=
      only_if (inlier, DIVIDE (residual2, length2 * p->inverse_depth * p->inverse_depth));
  sums[CVCL_DENSE_DEPTH_WEIGHT] += weight * length2;
  sums[CVCL_DENSE_DEPTH_RESIDUAL2] += weight * residual2;
  sums[CVCL_DENSE_INVERSE_DEPTH] += weight * length2 * p->inverse_depth;
  if (pass->on_top && at > 0)
    sums[CVCL_DENSE_ROUGHNESS] +=
        weight * length2 * sqrt (bend (inverse_depths + at) * rsqrt (length2));
  /* So coarse a level has few unbroken surfaces, and luma must do without. */
  if (pass->use_luma)
    add_luma (
        totals, pass, p, texel, luma, pass->wide ? p->visible & (texel.z != 0) : matched, inlier);
  totals_settle (totals, PENDING - 1);
}

#if !CVCL_GPU
/* So many vectors are projected before their texels are read, which then need not wait. */
#define RUN 16

INLINE void
add_row (Totals *totals, const Pass *pass, int row, __global const float *inverse_depths,
    __global const float *lumas, __global const int4 *texels)
{
  int start = pass->level.offset + row * pass->level.stride, width = pass->level.camera.width;

  for (int column = 0; column < width;) {
    Projection projections[RUN];
    int places[RUN], count = 0;

    for (; count < RUN && column < width; column += LANES) {
      vfloat inverse_depth = FLOATS_AT (inverse_depths + start + column);

      if (any (inverse_depth > 0)) {
        places[count] = start + column;
        projections[count++] = project (pass, column, row, inverse_depth);
      }
    }
    for (int i = 0; i < count; i++)
      add_pixels (totals, pass, places[i], &projections[i], inverse_depths, lumas, texels);
  }
}
#endif

/* The motion of this group's band of rows. */
INLINE Affine
band_motion (__local const CvclIcpState *state)
{
  float place = place_of_group (get_group_id (0));
  float4 turn = small_turn (place * vload3 (1, state->shutter));
  Affine m = motion_to_affine (&state->motion);
  Affine band = { quaternion_rotate (turn, m.x), quaternion_rotate (turn, m.y),
    quaternion_rotate (turn, m.z),
    quaternion_rotate (turn, m.t) + place * vload3 (0, state->shutter) };

  return band;
}

INLINE void
add_share_of_level (Totals *totals, __local const CvclIcpState *state, const CvclDenseJob *job,
    __global const float *inverse_depths, __global const float *lumas, __global const int4 *texels)
{
  CvclDenseLevel level = cvcl_dense_level (job->camera, state->level);
  float gate = state->level >= job->top ? TOP_GATE : GATE;
  Pass pass = { level, band_motion (state), 1 / level.camera.fx, 1 / level.camera.fy, gate * gate,
    FREEDOM * state->depth_variance, FREEDOM * state->luma_variance,
    luma_gain (state, job, level.camera.fx), state->contrast, state->brightness,
    state->level >= job->top ? 0 : 1 / (state->depth * state->depth), job->use_luma,
    state->level >= job->top, state->level > job->top };
  int skip = max (level.camera.width * level.camera.height / ENOUGH_PIXELS, 1);
  int rows = (level.camera.height + skip - 1) / skip;
  int group = get_group_id (0), groups = get_num_groups (0);

#if CVCL_GPU
  uint pixels = level.stride * rows, share = (pixels + groups - 1) / groups;

  for (uint i = group * share + get_local_id (0); i < min ((group + 1) * share, pixels);
       i += GROUP) {
    int column = i % level.stride, row = i / level.stride * skip;
    int at = level.offset + row * level.stride + column;

    if (inverse_depths[at] > 0) {
      Projection p = project (&pass, column, row, inverse_depths[at]);

      add_pixels (totals, &pass, at, &p, inverse_depths, lumas, texels);
    }
  }
#else
  for (int row = rows * group / groups; row < rows * (group + 1) / groups; row++)
    add_row (totals, &pass, row * skip, inverse_depths, lumas, texels);
#endif
}

/* Takes the step that the last launch measured, then measures the next one, on whichever level the
 * registration has reached. Grid: any number of groups up to CVCL_ICP_MAX_GROUPS, the same on every
 * turn. */
__kernel
GROUP_SIZE (GROUP, 1) void dense_iterate (__global CvclIcpWork *work, int turn, CvclDenseJob job,
    __global const float *restrict inverse_depths, __global const float *restrict lumas,
    __global const int4 *restrict texels, int slot_start)
{
  __local Shared shared;
  Totals totals;
  float sums[CVCL_ICP_SUMS];

  iteration_resume (&shared, work, turn);
  if (get_local_id (0) == 0) {
    if (turn == 0)
      dense_begin (&shared.state, &job);
    else if (!shared.state.done)
      dense_advance (&shared, &job);
  }
  barrier (CLK_LOCAL_MEM_FENCE);

  totals_clear (&totals);
  if (!shared.state.done)
    add_share_of_level (&totals, &shared.state, &job, inverse_depths, lumas, texels + slot_start);
  totals_settle (&totals, 1);
#pragma unroll
  for (int i = 0; i < CVCL_ICP_SUMS; i++)
    sums[i] = add_lanes (totals.sums[i]);
  iteration_suspend (&shared, work, turn, sums);
}
