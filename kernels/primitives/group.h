/* Scan and reductions over a work-group of 32, 64, ... 256 items, in one or two dimensions.
 *
 * Every item must make the call, and every item gets the answer. `scratch` is local memory with one
 * element an item; it is free again on return. Floats are added in one fixed order, so the PTX path
 * and the portable path give the same bits.
 *
 *   uint  group_scan (uint value, __local uint *scratch, uint *total)   sum of the earlier items
 *   TYPE  group_sum_TYPE, group_min_TYPE, group_max_TYPE (TYPE value, __local TYPE *scratch)
 *         for int, uint and float */

#include "kernels/primitives/warp.h"

INLINE uint
group_item (void)
{
  return get_local_id (1) * get_local_size (0) + get_local_id (0);
}

INLINE uint
group_items (void)
{
  return get_local_size (0) * get_local_size (1);
}

INLINE uint
group_scan (uint value, __local uint *scratch, uint *total)
{
  uint item = group_item (), through = value, earlier = 0;

  /* Both paths leave each run of WARP items with its sum in its last element. */
#if HAS_WARP
  for (uint step = 1; step < WARP; step *= 2) {
    uint below = warp_up (through, step);

    through += item % WARP >= step ? below : 0;
  }
  scratch[item] = through;
  barrier (CLK_LOCAL_MEM_FENCE);
#else
  scratch[item] = value;
  barrier (CLK_LOCAL_MEM_FENCE);
  if (item % WARP == 0)
    for (uint i = 1; i < WARP; i++)
      scratch[item + i] = through += scratch[item + i];
  barrier (CLK_LOCAL_MEM_FENCE);
  through = scratch[item];
#endif

  *total = 0;
  for (uint last = WARP - 1; last < group_items (); last += WARP) {
    earlier += last < item ? scratch[last] : 0;
    *total += scratch[last];
  }
  barrier (CLK_LOCAL_MEM_FENCE);
  return earlier + through - value;
}

/* Leaves the reduction of each run of WARP items in its first element. */
#if HAS_WARP
#define REDUCE_RUNS(Type, combine) \
  for (uint step = WARP / 2; step > 0; step /= 2) \
    value = combine (value, as_##Type (warp_xor (as_uint (value), step))); \
  scratch[item] = value;
#else
#define REDUCE_RUNS(Type, combine) \
  scratch[item] = value; \
  barrier (CLK_LOCAL_MEM_FENCE); \
  if (item % WARP == 0) \
    for (uint step = WARP / 2; step > 0; step /= 2) \
      for (uint i = item; i < item + step; i++) \
        scratch[i] = combine (scratch[i], scratch[i + step]);
#endif

#define DEFINE_REDUCTION(name, Type, combine) \
  INLINE Type group_##name##_##Type (Type value, __local Type *scratch) \
  { \
    uint item = group_item (); \
    REDUCE_RUNS (Type, combine) \
    barrier (CLK_LOCAL_MEM_FENCE); \
    value = scratch[0]; \
    for (uint first = WARP; first < group_items (); first += WARP) \
      value = combine (value, scratch[first]); \
    barrier (CLK_LOCAL_MEM_FENCE); \
    return value; \
  }

#define GROUP_ADD(a, b) ((a) + (b))
#define DEFINE_REDUCTIONS(Type) \
  DEFINE_REDUCTION (sum, Type, GROUP_ADD) \
  DEFINE_REDUCTION (min, Type, min) \
  DEFINE_REDUCTION (max, Type, max)

DEFINE_REDUCTIONS (int)
DEFINE_REDUCTIONS (uint)
DEFINE_REDUCTIONS (float)
