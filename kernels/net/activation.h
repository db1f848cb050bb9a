#include "kernels/net/types.h"

INLINE float
activate (CvclNetActivation f, float x)
{
  switch (f.function) {
    case CVCL_NET_CLAMP:
      return fmin (fmax (x, f.a), f.b);
    case CVCL_NET_LEAKY:
      return x < 0 ? f.a * x : x;
    case CVCL_NET_SIGMOID:
    case CVCL_NET_SILU:
      return (f.function == CVCL_NET_SILU ? x : 1) / (1 + exp (-x));
    case CVCL_NET_HARD_SIGMOID:
    case CVCL_NET_HARD_SWISH:
      return (f.function == CVCL_NET_HARD_SWISH ? x : 1) * clamp (f.a * x + f.b, 0.0f, 1.0f);
    default:
      return x;
  }
}
