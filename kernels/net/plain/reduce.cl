/* Reductions of a row to one number. */
#include "kernels/net/plain/rows.h"

INLINE float8
squared (float8 x, bool really)
{
  return really ? x * x : x;
}

/* The mode is a CvclNetReduction, and the first setting a factor for its result. */
ROW_KERNEL (net_reduce)
{
  FOR_ROWS {
    float8 result;

    REDUCE (result, step.mode, squared (LOAD (a), step.mode == CVCL_NET_ADD_SQUARES));
    STORE_ONE (result * step.settings[0]);
  }
}

/* Where the largest or smallest is: first if the setting is 1, and last if it is -1. */
ROW_KERNEL (net_find)
{
  FOR_ROWS {
    float8 best, place;

    REDUCE (best, step.mode, LOAD (a));
    REDUCE (place, CVCL_NET_SMALLEST,
        LOAD (a) == best ? convert_float8 (COLUMNS) * step.settings[0] : (float8) INFINITY);
    STORE_ONE (place < INFINITY ? fabs (place) : (float8) 0);
  }
}
