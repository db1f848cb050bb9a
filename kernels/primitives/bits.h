/* Words as sets of bits. */

#include "kernels/common/device.h"

/* The index of the lowest bit that is set. OpenCL 1.2 has no ctz(). */
INLINE int
lowest_bit (uint bits)
{
  return 31 - clz (bits & -bits);
}
