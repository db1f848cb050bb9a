#include "kernels/net/plain/rows.h"

INLINE float8
square (float8 x)
{
  return x * x;
}

/* (a - mean) / sqrt (variance + the first setting) * b + c, or the parts that the mode names. */
ROW_KERNEL (net_normalise)
{
  FOR_ROWS {
    float8 mean, variance;

    REDUCE (mean, CVCL_NET_ADD_UP, LOAD (a));
    mean = step.mode & CVCL_NET_CENTRES ? mean / LENGTH : (float8) 0;
    REDUCE (variance, CVCL_NET_ADD_UP, square (LOAD (a) - mean));

    float8 gain = 1 / sqrt (variance / LENGTH + step.settings[0]);
    FOR_VECTORS {
      float8 x = (LOAD (a) - mean) * gain;

      if (step.mode & CVCL_NET_SCALES)
        x *= LOAD (b);
      if (step.mode & CVCL_NET_SHIFTS)
        x += LOAD (c);
      STORE (x);
    }
  }
}
