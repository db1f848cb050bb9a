/* Small matrices and motions, in single precision, for one item. */

#include "kernels/icp/iteration.h"

INLINE float3
quaternion_rotate (float4 q, float3 p)
{
  float3 twice = 2 * cross (q.xyz, p);

  return p + q.w * twice + cross (q.xyz, twice);
}

/* The motion as p -> x p.x + y p.y + z p.z + t. */
typedef struct {
  float3 x, y, z, t;
} Affine;

INLINE Affine
motion_to_affine (__local const CvclIcpMotion *motion)
{
  float4 q = vload4 (0, motion->rotation);
  Affine affine = {
    quaternion_rotate (q, (float3) (motion->scale, 0, 0)),
    quaternion_rotate (q, (float3) (0, motion->scale, 0)),
    quaternion_rotate (q, (float3) (0, 0, motion->scale)),
    vload3 (0, motion->translation),
  };

  return affine;
}

/* The unit quaternion of a small rotation vector. */
INLINE float4
small_turn (float3 vector)
{
  float4 turn = (float4) (vector, 2);

  return turn * rsqrt (dot (turn, turn));
}

INLINE void
state_fail (__local CvclIcpState *state)
{
  state->failed = state->done = 1;
}

/* Follows the motion by a step, and returns whether that was below the thresholds. */
INLINE bool
state_step (__local CvclIcpState *state, float4 turn, float3 shift, float scale,
    CvclIcpThresholds thresholds)
{
  __local CvclIcpMotion *motion = &state->motion;
  float4 q = vload4 (0, motion->rotation);
  float3 t = scale * quaternion_rotate (turn, vload3 (0, motion->translation)) + shift;

  q = (float4) (turn.w * q.xyz + q.w * turn.xyz + cross (turn.xyz, q.xyz),
      turn.w * q.w - dot (turn.xyz, q.xyz));
  q *= rsqrt (dot (q, q));
  vstore4 (q, 0, motion->rotation);
  vstore3 (t, 0, motion->translation);
  motion->scale *= scale;
  state->iterations++;
  if (!isfinite (dot (q, q) + dot (t, t) + motion->scale))
    state_fail (state);
  return 4 * dot (turn.xyz, turn.xyz) < thresholds.angle * thresholds.angle &&
      dot (shift, shift) < thresholds.translation * thresholds.translation;
}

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

/* Rotates two rows of `a` until they are orthogonal, and those of `v` along with them. Returns
 * whether they were not already. */
INLINE bool
rotate_rows (float *a, float *v, int n, int p, int q)
{
  float pp = 0, qq = 0, pq = 0;

  for (int i = 0; i < n; i++) {
    pp += a[p * n + i] * a[p * n + i];
    qq += a[q * n + i] * a[q * n + i];
    pq += a[p * n + i] * a[q * n + i];
  }
  if (!(pq * pq > 4e-14f * pp * qq + 1e-30f))
    return false;

  float gap = qq - pp;
  float tangent = 2 * pq / (gap + copysign (sqrt (gap * gap + 4 * pq * pq), gap));
  float c = rsqrt (1 + tangent * tangent), s = c * tangent;
  for (int i = 0; i < n; i++) {
    float ap = a[p * n + i], aq = a[q * n + i], vp = v[p * n + i], vq = v[q * n + i];

    a[p * n + i] = c * ap - s * aq;
    a[q * n + i] = s * ap + c * aq;
    v[p * n + i] = c * vp - s * vq;
    v[q * n + i] = s * vp + c * vq;
  }
  return true;
}

/* Singular value decomposition by one-sided Jacobi rotations, for an n by n matrix whose entries
 * are at most about 1. Afterwards the original is the sum of v[i]' a[i] over the rows: those of `v`
 * are orthonormal, and those of `a` are orthogonal, with the singular values as their lengths. */
INLINE void
decompose (float *a, float *v, int n)
{
  bool moving = true;

  for (int i = 0; i < n * n; i++)
    v[i] = i % (n + 1) == 0;
  for (int sweep = 0; sweep < 12 && moving; sweep++) {
    moving = false;
    for (int p = 0; p < n; p++) {
      for (int q = p + 1; q < n; q++)
        moving |= rotate_rows (a, v, n, p, q);
    }
  }
}
