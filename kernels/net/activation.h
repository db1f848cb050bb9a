#include "kernels/net/types.h"

INLINE float
sigmoid (float x)
{
#if CVCL_NET_MMA
  /* Exact enough for a result that is rounded to 16 bits. */
  __asm__("ex2.approx.ftz.f32 %0, %1;" : "=f"(x) : "f"(-M_LOG2E_F * x));
  __asm__("rcp.approx.ftz.f32 %0, %1;" : "=f"(x) : "f"(1 + x));
  return x;
#else
  return 1 / (1 + exp (-x));
#endif
}

INLINE float8
activate (CvclNetActivation f, float8 x)
{
  if (f.function == CVCL_NET_IDENTITY)
    return x;
  if (f.function == CVCL_NET_CLAMP)
    return fmin (fmax (x, f.a), f.b);
  if (f.function == CVCL_NET_LEAKY)
    return x < 0 ? f.a * x : x;

  float8 gate = f.function >= CVCL_NET_HARD_SIGMOID
      ? clamp (f.a * x + f.b, 0.0f, 1.0f)
      : (float8) (sigmoid (x.s0), sigmoid (x.s1), sigmoid (x.s2), sigmoid (x.s3), sigmoid (x.s4),
            sigmoid (x.s5), sigmoid (x.s6), sigmoid (x.s7));
  return f.function == CVCL_NET_SILU || f.function == CVCL_NET_HARD_SWISH ? x * gate : gate;
}
