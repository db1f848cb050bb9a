/* The Gauss-Newton step of the dense method, and its way down the pyramid. For one item.
 *
 * The unknowns are a translation, in units of the scene's depth, and a rotation vector. */

#include "kernels/icp/algebra.h"

/* Standard deviations of the residuals: distance as a share of depth, and luma. They start wide,
 * then follow the residuals, but never fall faster than by a fixed factor or below a floor. */
#define FIRST_DEPTH_SIGMA 0.03f
#define LEAST_DEPTH_SIGMA 0.001f
#define FIRST_LUMA_SIGMA 30.0f
#define LEAST_LUMA_SIGMA 2.0f
#define FASTEST_NARROWING 0.5f

/* What noise alone shows on the coarsest level: normals that vary by this many radians, and luma
 * that changes this much per pixel. A motion that has no more evidence is unobservable. */
#define NORMAL_NOISE 0.025f
#define GRADIENT_NOISE 0.4f
/* A noisier sensor shows in the roughness r, which edges hardly sway: for white noise, normals vary
 * by 0.43 r^2 times the focal length. A flat wall's turn about its normal has half that much
 * evidence. A view with less than this is reported as degenerate, though no motion is held. */
#define ROUGH_NORMAL_NOISE 0.32f

/* Errors in depth are shared by whole regions, so its pixels say less than their number suggests,
 * and luma weighs this much more. Once depth is off by more than DEPTH_SIGMA, luma gains no further
 * on it: else each would lose weight by losing, and the search could drop either one. */
#define LUMA_GAIN 12.0f
#define DEPTH_SIGMA 0.007f
/* What holds the shutter's motion at zero, as a share of all the evidence. */
#define STIFFNESS 0.0015f
#define MAX_STRIDE 4.0f
/* The search is given up if the coarsest level ends with fewer inliers than this share of the
 * overlap. */
#define HOPELESS 0.3f
/* Added to both pictures' variance of luma, so that plain ones have equal contrast. */
#define PLAIN_VARIANCE 100.0f
#define MAX_CONTRAST 2.0f

INLINE float
matrix_entry (__local const float *sums, float depth, int i, int j)
{
  int row = max (i, j), column = min (i, j);

  return sums[CVCL_DENSE_MATRIX + row * (row + 1) / 2 + column] * (i < 3 ? depth : 1) *
      (j < 3 ? depth : 1);
}

INLINE float
gradient_entry (__local const float *sums, float depth, int i)
{
  return sums[CVCL_DENSE_GRADIENT + i] * (i < 3 ? depth : 1);
}

/* Finds whether an eigenvalue is below `doubt`, and then the eigenvectors of those below `noise`.
 * Most views have none, which one factorization proves. */
INLINE void
find_unobservable (__local CvclIcpState *state, float depth, float trace, float noise, float doubt)
{
  float shifted[6][6], a[36], v[36];

#pragma unroll
  for (int i = 0; i < 6; i++) {
#pragma unroll
    for (int j = 0; j <= i; j++)
      shifted[i][j] = (matrix_entry (state->sums, depth, i, j) - (i == j ? doubt : 0)) / trace;
  }
  state->degenerate = !factorize (shifted);
  if (!state->degenerate)
    return;

  for (int i = 0; i < 36; i++) {
    a[i] = matrix_entry (state->sums, depth, i / 6, i % 6) / trace;
    state->unobservable[i / 6][i % 6] = 0;
  }
  decompose (a, v, 6);
  for (int k = 0; k < 6; k++) {
    float squared = 0;

    for (int i = 0; i < 6; i++)
      squared += a[k * 6 + i] * a[k * 6 + i];
    for (int i = 0; i < 36 && sqrt (squared) * trace < noise; i++)
      state->unobservable[i / 6][i % 6] += v[k * 6 + i / 6] * v[k * 6 + i % 6];
  }
}

/* A factor for the weights of luma. On the coarsest level it makes the noise of both terms weigh
 * the same, so that neither's noise hides what the other shows. */
INLINE float
luma_gain (__local const CvclIcpState *state, const CvclDenseJob *job, float focal_length)
{
  float ratio = NORMAL_NOISE / (GRADIENT_NOISE * focal_length);

  return state->level >= job->top
      ? ratio * ratio * state->luma_variance / state->depth_variance
      : LUMA_GAIN * fmin (1.0f, DEPTH_SIGMA * DEPTH_SIGMA / state->depth_variance);
}

INLINE void
assess_view (__local CvclIcpState *state, float focal_length, float trace)
{
  __local const float *sums = state->sums;
  float weight = sums[CVCL_DENSE_DEPTH_WEIGHT], roughness = sums[CVCL_DENSE_ROUGHNESS] / weight;
  float gradient = GRADIENT_NOISE * focal_length;
  float normal = fmax (NORMAL_NOISE, ROUGH_NORMAL_NOISE * roughness * roughness * focal_length);
  float of_luma = sums[CVCL_DENSE_LUMA_WEIGHT] * gradient * gradient;

  find_unobservable (state, state->depth, trace, weight * NORMAL_NOISE * NORMAL_NOISE + of_luma,
      weight * normal * normal + of_luma);
}

/* Takes the shutter out of the equations `a step = b`. Its own step is then
 * response[6] - sum of step[j] response[j]. */
INLINE void
eliminate_shutter (
    __local const Shared *shared, float unit, float a[6][6], float b[6], float response[7][6])
{
  __local const float *mixed = shared->moments[1];
  float depth = shared->state.depth, own[6][6];

#pragma unroll
  for (int i = 0; i < 6; i++) {
#pragma unroll
    for (int j = 0; j < 6; j++) {
      own[i][j] = matrix_entry (shared->moments[2], depth, i, j) * unit + (i == j ? STIFFNESS : 0);
      response[i][j] = matrix_entry (mixed, depth, i, j) * unit;
    }
    response[6][i] = -gradient_entry (mixed, depth, i) * unit -
        STIFFNESS * shared->state.shutter[i] * (i < 3 ? 1 / depth : 1);
  }
  factorize (own);
#pragma unroll
  for (int j = 0; j < 7; j++)
    substitute (own, response[j]);
#pragma unroll
  for (int k = 0; k < 36; k++) {
    int i = k / 6;
    float coupling = matrix_entry (mixed, depth, i, k % 6) * unit;

#pragma unroll
    for (int j = 0; j <= i; j++)
      a[i][j] -= coupling * response[j][k % 6];
    b[i] -= coupling * response[6][k % 6];
  }
}

/* Reweighted steps fall short, the more so the more pixels count as outliers: a search can creep by
 * tiny steps while it is still far off. How much of the last step is left in this one tells how far
 * the goal is (Barzilai and Borwein, 1988). Returns by how much to lengthen the step. */
INLINE float
choose_stride (__local CvclIcpState *state, const float step[6])
{
  float before = 0, gained = 0;

#pragma unroll
  for (int i = 0; i < 6; i++) {
    before += state->step[i] * state->step[i];
    gained += state->step[i] * (state->step[i] - step[i]);
    state->step[i] = step[i];
  }
  state->stride = before > 0
      ? clamp (state->stride * before / fmax (gained, 0.1f * before), 1.0f, MAX_STRIDE)
      : 1;
  return state->stride;
}

/* Solves the normal equations, with the unobservable motions held still, and steps the shutter. */
INLINE bool
solve_step (__local Shared *shared, const CvclDenseJob *job, float focal_length, float step[6])
{
  __local CvclIcpState *state = &shared->state;
  float a[6][6], response[7][6], trace = 0, depth = state->depth;

#pragma unroll
  for (int i = 0; i < 6; i++)
    trace += matrix_entry (state->sums, depth, i, i);
  if (state->level >= job->top)
    assess_view (state, focal_length, trace);

  float unit = 1 / trace, hold = state->degenerate ? 10 : 0;
#pragma unroll
  for (int i = 0; i < 6; i++) {
#pragma unroll
    for (int j = 0; j <= i; j++)
      a[i][j] = matrix_entry (state->sums, depth, i, j) * unit + hold * state->unobservable[i][j] +
          (i == j ? 1e-6f : 0);
    step[i] = -gradient_entry (state->sums, depth, i) * unit;
  }

  bool rolling = state->level < job->top && !state->degenerate;
  if (rolling)
    eliminate_shutter (shared, unit, a, step, response);

  bool solvable = factorize (a);
  substitute (a, step);

  float stride = choose_stride (state, step);
  if (rolling) {
#pragma unroll
    for (int i = 0; i < 6; i++) {
#pragma unroll
      for (int j = 0; j < 6; j++)
        response[6][i] -= step[j] * response[j][i];
      state->shutter[i] += stride * response[6][i] * (i < 3 ? depth : 1);
    }
  }
#pragma unroll
  for (int i = 0; i < 6; i++)
    step[i] *= stride;
  return solvable;
}

INLINE float
next_variance (float variance, float measured, float least_sigma)
{
  return fmax (fmax (measured, least_sigma * least_sigma),
      variance * (FASTEST_NARROWING * FASTEST_NARROWING));
}

/* Gives the moving picture the mean and the variance of the fixed one. A regression would instead
 * flatten it while the two are out of line. */
INLINE void
follow_exposure (__local CvclIcpState *state)
{
  __local const float *sums = state->sums;
  float unit = 1 / fmax (sums[CVCL_DENSE_INLIERS], 1);
  float2 mean = vload2 (0, sums + CVCL_DENSE_LUMA) * unit;
  float2 variance = vload2 (0, sums + CVCL_DENSE_LUMA2) * unit - mean * mean + PLAIN_VARIANCE;
  float contrast = clamp (sqrt (variance.y / variance.x), 1 / MAX_CONTRAST, MAX_CONTRAST);

  state->brightness += sums[CVCL_DENSE_LUMA_RESIDUAL] / sums[CVCL_DENSE_LUMA_WEIGHT] -
      (contrast - state->contrast) * mean.x;
  state->contrast = contrast;
}

INLINE void
follow_residuals (__local CvclIcpState *state)
{
  __local const float *sums = state->sums;
  float luma_weight = sums[CVCL_DENSE_LUMA_WEIGHT];

  state->depth_variance = next_variance (state->depth_variance,
      sums[CVCL_DENSE_DEPTH_RESIDUAL2] / sums[CVCL_DENSE_DEPTH_WEIGHT], LEAST_DEPTH_SIGMA);
  if (luma_weight > 0) {
    state->luma_variance = next_variance (
        state->luma_variance, sums[CVCL_DENSE_LUMA_RESIDUAL2] / luma_weight, LEAST_LUMA_SIGMA);
    follow_exposure (state);
  }
}

/* After how many iterations in all a level must end. What one level leaves, the next may use. */
INLINE int
deadline (const CvclDenseJob *job, int level)
{
  return job->max_iterations - max (level * job->reserved, min (level, job->max_iterations > 1));
}

INLINE void
dense_begin (__local CvclIcpState *state, const CvclDenseJob *job)
{
  state->motion = job->start;
  state->contrast = 1;
  state->level = job->first;
  state->depth_variance = FIRST_DEPTH_SIGMA * FIRST_DEPTH_SIGMA;
  state->luma_variance = FIRST_LUMA_SIGMA * FIRST_LUMA_SIGMA;
}

INLINE void
dense_advance (__local Shared *shared, const CvclDenseJob *job)
{
  __local CvclIcpState *state = &shared->state;
  float focal_length = job->camera.fx / (1 << state->level);
  float depth = state->sums[CVCL_DENSE_DEPTH_WEIGHT] / state->sums[CVCL_DENSE_INVERSE_DEPTH];
  float step[6];

  state->depth = depth;
  if (state->sums[CVCL_DENSE_OVERLAP] < CVCL_DENSE_MIN_MATCHES ||
      !solve_step (shared, job, focal_length, step)) {
    state_fail (state);
    return;
  }

  float3 turn = (float3) (step[3], step[4], step[5]);
  float3 shift = (float3) (step[0], step[1], step[2]);
  bool enough = state_step (state, small_turn (turn), shift * depth, 1, job->thresholds);

  state->last_step = enough ? 0 : sqrt (fmax (dot (shift, shift), dot (turn, turn)));
  follow_residuals (state);
  if (state->last_step * focal_length >=
          (state->level ? CVCL_DENSE_COARSE_TOLERANCE : CVCL_DENSE_FINEST_TOLERANCE) &&
      state->iterations < deadline (job, state->level))
    return;
  if (state->level == job->top &&
      state->sums[CVCL_DENSE_INLIERS] < HOPELESS * state->sums[CVCL_DENSE_OVERLAP])
    state_fail (state);
  for (int i = 0; i < 6; i++)
    state->step[i] = 0;
  do
    state->level--;
  while (state->level >= 0 && state->iterations >= deadline (job, state->level));
  state->done |= state->level < 0;
}
