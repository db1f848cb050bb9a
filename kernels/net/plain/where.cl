#include "kernels/net/plain/vectors.h"

VECTOR_KERNEL (net_where)
{
  FOR_VECTORS {
    float8 condition = LOAD (c), x = LOAD (a), y = LOAD (b);

    STORE (condition == 0 ? y : isnan (condition) ? condition : x);
  }
}
