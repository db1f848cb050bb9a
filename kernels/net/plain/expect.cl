#include "kernels/net/plain/decay.h"
#include "kernels/net/plain/rows.h"

/* The mean of `b`, weighed by the softmax of `a`, plus the first setting. */
ROW_KERNEL (net_expect)
{
  FOR_ROWS {
    float8 most, total = 0, sum = 0;

    REDUCE (most, CVCL_NET_LARGEST, LOAD (a));
    FOR_VECTORS {
      float8 weight = LANES < n ? decay (LOAD (a) - most) : (float8) 0;

      total += weight;
      sum += weight * LOAD (b);
    }
    total = JOIN_ROW (CVCL_NET_ADD_UP, total);
    sum = JOIN_ROW (CVCL_NET_ADD_UP, sum);
    STORE_ONE (sum / total + step.settings[0]);
  }
}
