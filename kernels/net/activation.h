#include "kernels/net/types.h"

#if CVCL_NET_MMA
/* Exact enough for a result that is rounded to 16 bits. */
INLINE float
quick_sigmoid (float x)
{
  __asm__("ex2.approx.ftz.f32 %0, %1;" : "=f"(x) : "f"(-M_LOG2E_F * x));
  __asm__("rcp.approx.ftz.f32 %0, %1;" : "=f"(x) : "f"(1 + x));
  return x;
}
#endif

INLINE float8
sigmoid (float8 x)
{
#if CVCL_NET_MMA
  return (float8) (quick_sigmoid (x.s0), quick_sigmoid (x.s1), quick_sigmoid (x.s2),
      quick_sigmoid (x.s3), quick_sigmoid (x.s4), quick_sigmoid (x.s5), quick_sigmoid (x.s6),
      quick_sigmoid (x.s7));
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

  float8 gate =
      f.function >= CVCL_NET_HARD_SIGMOID ? clamp (f.a * x + f.b, 0.0f, 1.0f) : sigmoid (x);
  return f.function == CVCL_NET_SILU || f.function == CVCL_NET_HARD_SWISH ? x * gate : gate;
}
