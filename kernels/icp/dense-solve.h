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

/* A coarse level is done when a step moves the picture by less than this many of its pixels. */
#define COARSE_TOLERANCE 0.03f

/* Replaces the lower triangle by L D L', with 1 / D on the diagonal. Returns whether the matrix is
 * positive definite. */
INLINE bool
factorize (float a[6][6])
{
  bool definite = true;

#pragma unroll
  for (int k = 0; k < 6; k++) {
    definite &= a[k][k] > 0;
    a[k][k] = 1 / a[k][k];
#pragma unroll
    for (int i = 5; i > k; i--) {
      float factor = a[i][k] * a[k][k];

#pragma unroll
      for (int j = k + 1; j <= i; j++)
        a[i][j] -= factor * a[j][k];
      a[i][k] = factor;
    }
  }
  return definite;
}

INLINE void
substitute (float factors[6][6], float x[6])
{
#pragma unroll
  for (int i = 0; i < 6; i++) {
#pragma unroll
    for (int j = 0; j < i; j++)
      x[i] -= factors[i][j] * x[j];
  }
#pragma unroll
  for (int i = 5; i >= 0; i--) {
    x[i] *= factors[i][i];
#pragma unroll
    for (int j = i + 1; j < 6; j++)
      x[i] -= factors[j][i] * x[j];
  }
}

INLINE float
matrix_entry (__local const float *sums, float depth, int i, int j)
{
  int row = max (i, j), column = min (i, j);

  return sums[CVCL_DENSE_MATRIX + row * (row + 1) / 2 + column] * (i < 3 ? depth : 1) *
      (j < 3 ? depth : 1);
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

  return state->level == job->top ? ratio * ratio * state->luma_variance / state->depth_variance
                                  : 1;
}

/* Solves the normal equations, with the unobservable motions held still. */
INLINE bool
solve_step (__local CvclIcpState *state, const CvclDenseJob *job, float focal_length, float depth,
    float step[6])
{
  __local const float *sums = state->sums;
  float a[6][6], trace = 0;

#pragma unroll
  for (int i = 0; i < 6; i++)
    trace += matrix_entry (sums, depth, i, i);
  if (state->level == job->top) {
    float weight = sums[CVCL_DENSE_DEPTH_WEIGHT], roughness = sums[CVCL_DENSE_ROUGHNESS] / weight;
    float gradient = GRADIENT_NOISE * focal_length;
    float normal = fmax (NORMAL_NOISE, ROUGH_NORMAL_NOISE * roughness * roughness * focal_length);
    float of_luma = sums[CVCL_DENSE_LUMA_WEIGHT] * gradient * gradient;

    find_unobservable (state, depth, trace, weight * NORMAL_NOISE * NORMAL_NOISE + of_luma,
        weight * normal * normal + of_luma);
  }

  float unit = 1 / trace, hold = state->degenerate ? 10 : 0;
#pragma unroll
  for (int i = 0; i < 6; i++) {
#pragma unroll
    for (int j = 0; j <= i; j++)
      a[i][j] = matrix_entry (sums, depth, i, j) * unit + hold * state->unobservable[i][j] +
          (i == j ? 1e-6f : 0);
    step[i] = -sums[CVCL_DENSE_GRADIENT + i] * (i < 3 ? depth : 1) * unit;
  }

  bool solvable = factorize (a);
  substitute (a, step);
  return solvable;
}

INLINE float
next_variance (float variance, float measured, float least_sigma)
{
  return fmax (fmax (measured, least_sigma * least_sigma),
      variance * (FASTEST_NARROWING * FASTEST_NARROWING));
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
    state->brightness += sums[CVCL_DENSE_LUMA_RESIDUAL] / luma_weight;
  }
}

INLINE int
iterations_allowed (const CvclDenseJob *job, int level)
{
  return level == job->top ? job->top_iterations
      : level > 0          ? job->middle_iterations
                           : job->finest_iterations;
}

INLINE void
dense_begin (__local CvclIcpState *state, const CvclDenseJob *job)
{
  state_begin (state);
  state->level = job->top;
  state->depth_variance = FIRST_DEPTH_SIGMA * FIRST_DEPTH_SIGMA;
  state->luma_variance = FIRST_LUMA_SIGMA * FIRST_LUMA_SIGMA;
}

INLINE void
dense_advance (__local CvclIcpState *state, const CvclDenseJob *job)
{
  float focal_length = job->camera.fx / (1 << state->level);
  float depth = state->sums[CVCL_DENSE_DEPTH_WEIGHT] / state->sums[CVCL_DENSE_INVERSE_DEPTH];
  CvclIcpThresholds thresholds = job->thresholds;
  float step[6];

  if (state->sums[CVCL_DENSE_OVERLAP] < CVCL_DENSE_MIN_MATCHES ||
      !solve_step (state, job, focal_length, depth, step)) {
    state_fail (state);
    return;
  }
  if (state->level > 0) {
    thresholds.angle = fmax (thresholds.angle, COARSE_TOLERANCE / focal_length);
    thresholds.translation = fmax (thresholds.translation, COARSE_TOLERANCE / focal_length * depth);
  }

  float4 turn = (float4) (step[3], step[4], step[5], 2);
  bool converged = state_step (state, turn * rsqrt (dot (turn, turn)),
      (float3) (step[0], step[1], step[2]) * depth, 1, thresholds);

  follow_residuals (state);
  if (++state->level_iterations < iterations_allowed (job, state->level) && !converged)
    return;
  state->level_iterations = 0;
  do
    state->level--;
  while (state->level >= 0 && iterations_allowed (job, state->level) == 0);
  state->done |= state->level < 0;
}
