/* Every function of group.h, for test-primitives. */
#include "kernels/primitives/group.h"

/* Writes six words an item. Grid: one group. */
__kernel void
try_group (__global const int *values, __global int *results)
{
  __local int scratch[256];
  int value = values[group_item ()];
  __global int *out = results + 6 * group_item ();
  uint total;

  out[0] = group_scan (value, (__local uint *) scratch, &total);
  out[1] = total;
  out[2] = group_sum_int (value, scratch);
  out[3] = group_min_int (value, scratch);
  out[4] = group_max_uint (value, (__local uint *) scratch);
  out[5] = as_int (group_sum_float (value, (__local float *) scratch));
}
