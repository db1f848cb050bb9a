#include "kernels/net/plain/decay.h"
#include "kernels/net/plain/rows.h"

ROW_KERNEL (net_softmax)
{
  FOR_ROWS {
    float8 most, total;

    REDUCE (most, CVCL_NET_LARGEST, LOAD (a));
    REDUCE (total, CVCL_NET_ADD_UP, decay (LOAD (a) - most));
    total = 1 / total;
    FOR_VECTORS
      STORE (decay (LOAD (a) - most) * total);
  }
}
