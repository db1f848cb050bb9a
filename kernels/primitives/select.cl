/* The largest of a set of distinct 64-bit keys, in descending order.
 *
 * A GPU sorts tiles in local memory and then merges many runs at once: a key's place is the number
 * of larger keys, found by a binary search in each run. Few keys are simply all compared with
 * each other. A CPU does a radix sort in one item.
 *
 * Every kernel takes the number of keys from counts[count_index], cut to the capacity. */

#include "kernels/common/device.h"
#include "kernels/primitives/select.h"

#if CVCL_GPU

#define OWN (SELECT_TILE / SELECT_GROUP)

INLINE void
order (ulong *first, ulong *second)
{
  ulong larger = max (*first, *second);

  *second = min (*first, *second);
  *first = larger;
}

/* Sorts each tile in place, by merging runs of doubling length.
 * Grid: one group per tile. */
__kernel
GROUP_SIZE (SELECT_GROUP, 1) void select_sort_tiles (
    __global ulong *keys, __global const uint *counts, uint count_index, uint capacity)
{
  __local ulong tiles[2][SELECT_TILE];
  uint count = min (counts[count_index], capacity), item = get_local_id (0);
  uint first = get_group_id (0) * SELECT_TILE, side = 0;
  uint length = min (sub_sat (count, first), (uint) SELECT_TILE);
  ulong own[OWN];

  /* Zeros fill the tile. They sort last, and a real zero is as good as any of them. */
  for (uint i = 0; i < OWN; i++)
    own[i] = item * OWN + i < length ? keys[first + item * OWN + i] : 0;
  order (own, own + 1), order (own + 2, own + 3);
  order (own, own + 2), order (own + 1, own + 3);
  order (own + 1, own + 2);
  for (uint i = 0; i < OWN; i++)
    tiles[0][item * OWN + i] = own[i];
  barrier (CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE);

  for (uint run = OWN; run < length; run *= 2, side ^= 1) {
    __local const ulong *from = tiles[side];
    uint found[OWN];

    /* Of equal keys, those of the first run go first. */
    for (uint i = 0; i < OWN; i++) {
      uint at = i * SELECT_GROUP + item;

      own[i] = from[at];
      found[i] = (at ^ run) & -run;
    }
    for (uint step = run; step > 0; step /= 2)
      for (uint i = 0; i < OWN; i++) {
        uint stride = max (step / 2, 1U);
        ulong other = from[found[i] + stride - 1];

        found[i] +=
            other > own[i] || (other == own[i] && (i * SELECT_GROUP + item) & run) ? stride : 0;
      }
    for (uint i = 0; i < OWN; i++) {
      uint at = i * SELECT_GROUP + item;

      tiles[side ^ 1][found[i] + (at & (run - 1)) - (~at & run)] = own[i];
    }
    barrier (CLK_LOCAL_MEM_FENCE);
  }

  for (uint at = item; at < length; at += SELECT_GROUP)
    keys[first + at] = tiles[side][at];
}

#define MERGED_KEYS (SELECT_GROUP / SELECT_LANES)
#define SEARCHES 4 /* that an item keeps in flight */

/* How many keys exceed `key` in the sorted runs that start at start, start + spacing, ... below
 * `end`. Only the first `kept` of each run are looked at. */
INLINE uint
count_larger (__global const ulong *keys, ulong key, uint start, uint spacing, uint end, uint kept)
{
  uint larger = 0;

  for (; start < end; start += SEARCHES * spacing) {
    uint found[SEARCHES] = { 0 }, length[SEARCHES];

    for (uint i = 0; i < SEARCHES; i++)
      length[i] = min (sub_sat (end, start + i * spacing), kept);
    for (uint step = 1U << (31 - clz (kept)); step > 0; step /= 2)
      for (uint i = 0; i < SEARCHES; i++) {
        bool inside = found[i] + step <= length[i];
        ulong other = keys[inside ? start + i * spacing + found[i] + step - 1 : 0];

        found[i] += inside && other > key ? step : 0;
      }
    for (uint i = 0; i < SEARCHES; i++)
      larger += found[i];
  }
  return larger;
}

/* Adds up what the lanes found for each key, and returns it to the key's first lane. */
INLINE uint
add_up_lanes (uint found, __local uint *scratch)
{
  uint item = get_local_id (0);

  scratch[item] = found;
  barrier (CLK_LOCAL_MEM_FENCE);
  for (uint lane = 1; item < MERGED_KEYS && lane < SELECT_LANES; lane++)
    found += scratch[lane * MERGED_KEYS + item];
  return found;
}

/* Merges every `ways` runs of `run` keys into one. Only the first `limit` keys of a run are valid,
 * before and after.
 * Grid: SELECT_LANES items per key of the capacity. */
__kernel
GROUP_SIZE (SELECT_GROUP, 1) void select_merge (__global const ulong *restrict keys,
    __global const uint *restrict counts, uint count_index, uint capacity, uint run, uint ways,
    uint limit, __global ulong *restrict merged)
{
  __local uint scratch[SELECT_GROUP];
  uint count = min (counts[count_index], capacity);
  uint slot = get_local_id (0) % MERGED_KEYS, lane = get_local_id (0) / MERGED_KEYS;
  uint at = get_group_id (0) * MERGED_KEYS + slot, first = at - at % (run * ways);
  bool valid = at < count && at % run < limit;
  ulong key = valid ? keys[at] : 0;
  uint larger = 0;

  if (valid)
    larger = count_larger (keys, key, first + lane * run, SELECT_LANES * run,
        min (first + run * ways, count), min (run, limit));
  larger = add_up_lanes (larger, scratch);
  if (valid && lane == 0 && larger < limit)
    merged[first + larger] = key;
}

#define CHUNK (8 * SELECT_GROUP)

/* The whole sort, in time that is quadratic but shorter than a second launch.
 * Grid: SELECT_LANES items per key of the capacity. */
__kernel
GROUP_SIZE (SELECT_GROUP, 1) void select_compare_all (__global const ulong *restrict keys,
    __global const uint *restrict counts, uint count_index, uint capacity, uint limit,
    __global ulong *restrict sorted)
{
  __local ulong others[CHUNK];
  __local uint scratch[SELECT_GROUP];
  uint count = min (counts[count_index], capacity), item = get_local_id (0), larger = 0;
  uint first = get_group_id (0) * MERGED_KEYS, at = first + item % MERGED_KEYS;
  __local const ulong *own_share = others + item / MERGED_KEYS * (CHUNK / SELECT_LANES);
  ulong key = at < count ? keys[at] : 0;

  for (uint start = 0; start < (first < count ? count : 0); start += CHUNK) {
#pragma unroll
    for (uint i = 0; i < CHUNK; i += SELECT_GROUP)
      others[i + item] = start + i + item < count ? keys[start + i + item] : 0;
    barrier (CLK_LOCAL_MEM_FENCE);
#pragma unroll 16
    for (uint i = 0; i < CHUNK / SELECT_LANES; i++)
      larger += own_share[i] > key;
    barrier (CLK_LOCAL_MEM_FENCE);
  }
  larger = add_up_lanes (larger, scratch);
  if (at < count && item < MERGED_KEYS && larger < limit)
    sorted[larger] = key;
}

#else

#define DIGIT_BITS 11
#define DIGITS 6
#define DIGIT(key, digit) ((uint) ((key) >> (digit) *DIGIT_BITS) & ((1 << DIGIT_BITS) - 1))

/* Least significant digit first, passing over digits that all keys share.
 * Grid: one item. */
__kernel GROUP_SIZE (1, 1) void select_radix (__global ulong *keys, __global const uint *counts,
    uint count_index, uint capacity, __global ulong *spare, uint limit, __global ulong *sorted)
{
  uint count = min (counts[count_index], capacity);
  uint places[DIGITS][1 << DIGIT_BITS];

  /* An initialiser would take Mesa's compiler over a minute. */
  for (uint digit = 0; digit < DIGITS; digit++)
    for (uint value = 0; value < 1 << DIGIT_BITS; value++)
      places[digit][value] = 0;
  for (size_t i = 0; i < count; i++) {
    ulong key = keys[i];

#pragma unroll
    for (uint digit = 0; digit < DIGITS; digit++)
      places[digit][DIGIT (key, digit)]++;
  }

  for (uint digit = 0; count > 0 && digit < DIGITS; digit++) {
    __global ulong *from = keys;
    uint *place = places[digit];

    if (place[DIGIT (from[0], digit)] == count)
      continue;
    for (uint value = 1 << DIGIT_BITS, larger = 0; value-- > 0;) {
      uint equal = place[value];

      place[value] = larger;
      larger += equal;
    }
    for (size_t i = 0; i < count; i++)
      spare[place[DIGIT (from[i], digit)]++] = from[i];
    keys = spare;
    spare = from;
  }

  for (size_t i = 0; i < min (count, limit); i++)
    sorted[i] = keys[i];
}

#endif
