#include "kernels/common/device.h"

/* exp (x) for x up to 0, as 2^n exp (r) with |r| <= ln 2 / 2. PoCL's own is several times slower.
 */
INLINE float8
decay (float8 x)
{
#if CVCL_GPU
  return exp (x);
#else
  const float rounder = 0x1.8p23f;
  float8 n = x * M_LOG2E_F + rounder, whole = n - rounder;
  float8 r = x - whole * 0.693359375f + whole * 2.12194440e-4f;
  float8 tail = 1 / 6.0f + r * (1 / 24.0f + r * (1 / 120.0f + r * (1 / 720.0f)));
  float8 power = 1 + r * (1 + r * (0.5f + r * tail));

  return x < -87 ? (float8) 0 : power * as_float8 ((as_uint8 (n) + 127) << 23);
#endif
}
