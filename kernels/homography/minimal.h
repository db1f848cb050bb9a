/* The mapping through a sample of SAMPLE links, each (u, v, x, y). Two give a similarity, three an
 * affine map, four a homography and seven a fundamental matrix. */
#include "kernels/common/device.h"
#include "kernels/homography/shared.h"

#define EPIPOLAR (SAMPLE == 7)

#if EPIPOLAR

INLINE float
determinant_of (const float f[9])
{
  return f[0] * (f[4] * f[8] - f[5] * f[7]) - f[1] * (f[3] * f[8] - f[5] * f[6]) +
      f[2] * (f[3] * f[7] - f[4] * f[6]);
}

/* Over the elements of a matrix. */
#define EACH_OF_NINE(j) _Pragma ("unroll") for (int j = 0; j < 9; j++)

INLINE float
product_of (const float a[9], const float b[9])
{
  float sum = 0;

  EACH_OF_NINE (j)
    sum += a[j] * b[j];
  return sum;
}

/* Each link makes F orthogonal to (x, y, 1) (u, v, 1)'. Gram-Schmidt on those and two arbitrary
 * vectors leaves a plane of solutions, with no pivots to choose. The determinant changes its sign
 * between any of them and its negative, so bisection finds one of the up to three of rank 2. */
INLINE bool
mapping_through (const float4 sample[SAMPLE], CvclRansacPlan plan, float f[9])
{
  const float arbitrary[2][9] = { { 0.3f, -0.9f, 0.5f, 0.7f, 0.2f, -0.6f, -0.4f, 0.8f, 0.1f },
    { -0.7f, 0.4f, 0.9f, -0.1f, 0.6f, 0.8f, -0.5f, -0.3f, 0.2f } };
  float rows[9][9], *low = rows[7], *high = rows[8];

#pragma unroll
  for (int i = 0; i < SAMPLE; i++) {
    const float from[3] = { sample[i].x, sample[i].y, 1 }, to[3] = { sample[i].z, sample[i].w, 1 };

    EACH_OF_NINE (j)
      rows[i][j] = to[j / 3] * from[j % 3];
  }
  EACH_OF_NINE (j) {
    low[j] = arbitrary[0][j];
    high[j] = arbitrary[1][j];
  }
  EACH_OF_NINE (i) {
    float scale = rsqrt (product_of (rows[i], rows[i]));

    EACH_OF_NINE (j)
      rows[i][j] *= scale;
#pragma unroll
    for (int k = i + 1; k < 9; k++) {
      float along = product_of (rows[k], rows[i]);

      EACH_OF_NINE (j)
        rows[k][j] -= along * rows[i][j];
    }
  }

  float low_sign = determinant_of (low) < 0 ? 1 : -1,
        high_sign = determinant_of (high) < 0 ? -1 : 1;
  EACH_OF_NINE (j) {
    low[j] *= low_sign;
    high[j] *= high_sign;
  }
  for (int step = 0; step < 18; step++) {
    EACH_OF_NINE (j)
      f[j] = 0.5f * (low[j] + high[j]);

    bool negative = determinant_of (f) < 0;
    EACH_OF_NINE (j) {
      low[j] = negative ? f[j] : low[j];
      high[j] = negative ? high[j] : f[j];
    }
  }
  return true;
}

#else

/* At a point, its value is twice the signed area of the triangle with the two that it joins. */
INLINE float3
line_through (float2 a, float2 b)
{
  return (float3) (a.y - b.y, b.x - a.x, a.x * b.y - b.x * a.y);
}

INLINE float
line_at (float3 line, float2 point)
{
  return line.x * point.x + line.y * point.y + line.z;
}

/* Any sum over a triangle's corners of (frame point) x (opposite side in the reference) maps corner
 * onto corner. Equal weights make it affine; a fourth link fixes the weights of a homography. */
INLINE bool
mapping_through (const float4 sample[SAMPLE], CvclRansacPlan plan, float h[9])
{
  float4 a = sample[0], b = sample[1];
  /* A similarity is the affine map that also keeps a right angle. */
  float4 square = a + (b - a).yxwz * (float4) (-1, 1, -1, 1);
  const float4 corners[3] = { a, b, SAMPLE == 2 ? square : sample[2 % SAMPLE] };
  float3 x = 0, y = 0, w = 0;
  bool unfolded = true;

#pragma unroll
  for (int i = 0; i < 3; i++) {
    float4 p = corners[(i + 1) % 3], q = corners[(i + 2) % 3];
    float4 probe = SAMPLE == 4 ? sample[SAMPLE - 1] : corners[i];
    float3 side = line_through (p.xy, q.xy);
    float before = line_at (side, probe.xy), after = line_at (line_through (p.zw, q.zw), probe.zw);

    unfolded &= before * after > 0;
    side *= SAMPLE == 4 ? after / before : 1;
    x += corners[i].z * side;
    y += corners[i].w * side;
    w += side;
  }
  if (SAMPLE < 4)
    w.xy = 0;
  if (SAMPLE == 2)
    y.xy = (float2) (-x.y, x.x);
  vstore3 (x / w.z, 0, h);
  vstore3 (y / w.z, 1, h);
  vstore3 ((float3) (w.xy / w.z, 1), 2, h);
  return plan.half_width == 0 ||
      (unfolded && cvcl_is_plausible (h, plan.half_width, plan.half_height));
}

#endif
