/* The quadratic through the differences of Gaussians around a pixel. The differences are never
 * stored: layer n of them is Gaussian layer n + 1 minus layer n. */

#include "kernels/sift/pyramid.h"

typedef struct {
  float3 offset; /* of the extremum: x, y, layer */
  float response; /* its magnitude, for pixels from 0 to 1 */
  float trace, determinant; /* of the Hessian within the layer */
} Fit;

INLINE float
difference_at (__global const float *pixel, long plane)
{
  return pixel[plane] - pixel[0];
}

INLINE Fit
fit_quadratic (__global const float *pixel, long stride, long plane)
{
#define D(x, y, layer) difference_at (pixel + ((x) + stride * (y) + plane * (layer)), plane)
  float centre = D (0, 0, 0);
  float3 after = (float3) (D (1, 0, 0), D (0, 1, 0), D (0, 0, 1));
  float3 before = (float3) (D (-1, 0, 0), D (0, -1, 0), D (0, 0, -1));
  float xy = 0.25f * (D (1, 1, 0) - D (-1, 1, 0) - D (1, -1, 0) + D (-1, -1, 0));
  float xs = 0.25f * (D (1, 0, 1) - D (-1, 0, 1) - D (1, 0, -1) + D (-1, 0, -1));
  float ys = 0.25f * (D (0, 1, 1) - D (0, -1, 1) - D (0, 1, -1) + D (0, -1, -1));
#undef D
  float3 slope = 0.5f * (after - before), curve = after + before - 2 * centre;

  /* The rows of the Hessian's adjugate. */
  float3 a = (float3) (curve.y * curve.z - ys * ys, xs * ys - xy * curve.z, xy * ys - xs * curve.y);
  float3 b = (float3) (a.y, curve.x * curve.z - xs * xs, xy * xs - curve.x * ys);
  float3 c = (float3) (a.z, b.z, curve.x * curve.y - xy * xy);
  float determinant = curve.x * a.x + xy * a.y + xs * a.z;
  float3 offset =
      (a * slope.x + b * slope.y + c * slope.z) * (determinant != 0 ? -1 / determinant : 0);
  float3 gain = slope * offset;

  return (Fit){ offset, fabs (centre + 0.5f * (gain.x + gain.y + gain.z)) * (1.0f / 255),
    curve.x + curve.y, c.z };
}

/* Keypoints are sorted as 64-bit keys, the largest first: by response, then by index. */
INLINE ulong
make_key (float response, uint at)
{
  return upsample (as_uint (response), ~at);
}

INLINE float
key_response (ulong key)
{
  return as_float ((uint) (key >> 32));
}

INLINE uint
key_index (ulong key)
{
  return ~(uint) key;
}
