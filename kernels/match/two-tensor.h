/* The two nearest on NVIDIA's tensor cores.
 *
 * Every warp of a group keeps the group's queries in registers and streams its own share of the
 * train rows past them, eight at a time, straight from global memory. The four lanes of a quad
 * share a row; since a dot product does not care for the order of its terms, each takes 16
 * consecutive bytes of every 64. */
#include "kernels/primitives/warp.h"

#define QUERIES TWO_TENSOR_QUERIES (LENGTH)
#define WARPS (TWO_TENSOR_GROUP (LENGTH) / WARP)
#define STEPS ((LENGTH + 63) / 64)
/* The queries that one lane has scores for: row `quad` of every eight. */
#define SLOTS (QUERIES / 8)

typedef struct {
  uint4 step[STEPS];
} RowPart;

INLINE RowPart
load_part (__global const uint4 *rows, uint row, uint count, uint member)
{
  __global const uint4 *from = rows + (size_t) row * (LENGTH / 16) + member;
  RowPart part;

#pragma unroll
  for (int s = 0; s < STEPS; s++)
    part.step[s] = row < count && 4 * s + member < LENGTH / 16 ? from[4 * s] : 0;
  return part;
}

INLINE uint
add_squares (uint sum, uint bytes)
{
  __asm__("dp4a.u32.u32 %0, %1, %1, %0;" : "+r"(sum) : "r"(bytes));
  return sum;
}

/* The squared length of the quad's row. */
INLINE uint
quad_norm (RowPart part)
{
  uint sum = 0;

#pragma unroll
  for (int s = 0; s < STEPS; s++) {
    uint4 v = part.step[s];
    sum = add_squares (add_squares (add_squares (add_squares (sum, v.x), v.y), v.z), v.w);
  }
  sum += warp_xor (sum, 1);
  return sum + warp_xor (sum, 2);
}

/* Adds 32 terms to the products of 16 queries and 8 train rows. A lane gets those of its `upper`
 * and `lower` query with rows 2 * member and 2 * member + 1. */
INLINE int4
multiply (int4 sums, uint2 upper, uint2 lower, uint2 train)
{
  int a = sums.x, b = sums.y, c = sums.z, d = sums.w;

  __asm__ volatile(
      "mma.sync.aligned.m16n8k32.row.col.s32.u8.u8.s32 "
      "{%0, %1, %2, %3}, {%4, %5, %6, %7}, {%8, %9}, {%0, %1, %2, %3};"
      : "+r"(a), "+r"(b), "+r"(c), "+r"(d)
      : "r"(upper.x), "r"(lower.x), "r"(upper.y), "r"(lower.y), "r"(train.x), "r"(train.y));
  return (int4) (a, b, c, d);
}

INLINE int2
keep_keys (int2 two, int2 keys)
{
  int low = min (keys.x, keys.y), high = max (keys.x, keys.y);

  return (int2) (min (two.x, low), min (min (two.y, high), max (two.x, low)));
}

/* `row` is the first of the tile. */
INLINE void
score_tile (const RowPart *queries, RowPart train, uint row, uint n_train, uint position, uint lane,
    int2 *keys)
{
  uint norm = quad_norm (train), member = lane % 4;
  /* Rows past the end were loaded as zeros, so their keys stay at NO_KEY. */
  uint key = row + lane / 4 < n_train ? (norm << POSITION_BITS) + position + lane / 4 % 2 : NO_KEY;
  uint2 base = (uint2) (warp_from (key, 8 * member), warp_from (key, 8 * member + 4));
  int4 dots[SLOTS / 2] = { 0 };

#pragma unroll
  for (int s = 0; s < STEPS; s++) {
#pragma unroll
    for (int m = 0; m < SLOTS / 2; m++)
      dots[m] = multiply (
          dots[m], queries[2 * m].step[s].lo, queries[2 * m + 1].step[s].lo, train.step[s].lo);
#pragma unroll
    for (int m = 0; m < SLOTS / 2; m++)
      dots[m] = multiply (
          dots[m], queries[2 * m].step[s].hi, queries[2 * m + 1].step[s].hi, train.step[s].hi);
  }
#pragma unroll
  for (int slot = 0; slot < SLOTS; slot++) {
    uint2 dot = as_uint2 (slot % 2 ? dots[slot / 2].hi : dots[slot / 2].lo);
    keys[slot] = keep_keys (keys[slot], as_int2 (base - dot * (2 * POSITIONS)));
  }
}

/* `row` is the lane's row at position 0. */
INLINE long
widen (int key, uint row)
{
  uint position = key & (POSITIONS - 1);

  return key == NO_KEY
      ? NO_RANK
      : rank_of (key >> POSITION_BITS, row + position / 2 * (8 * WARPS) + position % 2);
}

INLINE long2
from_partner (long2 two, uint lanes)
{
  uint4 v = as_uint4 (two);

  return as_long2 ((uint4) (warp_xor (v.x, lanes), warp_xor (v.y, lanes), warp_xor (v.z, lanes),
      warp_xor (v.w, lanes)));
}

/* Adds the keys of a quad's four lanes to the ranks of its queries. */
INLINE void
keep_quad (const int2 *keys, uint start, uint member, __local long2 *ranks)
{
  long2 two[SLOTS];

#pragma unroll
  for (int slot = 0; slot < SLOTS; slot++)
    two[slot] = (long2) (widen (keys[slot].x, start), widen (keys[slot].y, start));
#pragma unroll
  for (int slot = 0; slot < SLOTS; slot += 2) {
    long2 even = two[slot], odd = two[slot + 1];
    long2 kept = keep_ranks (member % 2 ? odd : even, from_partner (member % 2 ? even : odd, 1));

    kept = keep_ranks (kept, from_partner (kept, 2));
    if (member < 2)
      ranks[8 * (slot + member)] = keep_ranks (ranks[8 * (slot + member)], kept);
  }
}

/* Grid: one group for QUERIES queries. */
__kernel
GROUP_SIZE (TWO_TENSOR_GROUP (LENGTH), 1) void match_two_nearest (__global const uint4 *query_rows,
    uint n_queries, __global const uint4 *train, uint n_train, uint k, __global uint4 *results)
{
  __local long2 ranks[WARPS][QUERIES];
  __local uint query_norms[QUERIES];
  uint item = get_local_id (0), lane = item % WARP, quad = lane / 4, member = lane % 4;
  uint warp = warp_from (item / WARP, 0); /* tells the compiler that the loops never diverge */
  uint first = get_group_id (0) * QUERIES, row = warp * 8;
  RowPart queries[SLOTS], next = load_part (train, row + quad, n_train, member);

#pragma unroll
  for (int slot = 0; slot < SLOTS; slot++) {
    queries[slot] = load_part (query_rows, first + 8 * slot + quad, n_queries, member);
    if (member == slot % 2)
      ranks[warp][8 * slot + quad] = NO_RANK;
  }

  while (row < n_train) {
    uint start = row + 2 * member;
    int2 keys[SLOTS];

#pragma unroll
    for (int slot = 0; slot < SLOTS; slot++)
      keys[slot] = NO_KEY;
#pragma unroll 1
    for (uint position = 0; position < POSITIONS && row < n_train; position += 2) {
      RowPart tile = next;

      next = load_part (train, row + 8 * WARPS + quad, n_train, member);
      score_tile (queries, tile, row, n_train, position, lane, keys);
      row += 8 * WARPS;
    }
    keep_quad (keys, start, member, ranks[warp] + quad);
  }

#pragma unroll
  for (int slot = 0; slot < SLOTS; slot++)
    if (warp == slot % WARPS) {
      uint norm = quad_norm (queries[slot]);
      if (member == 0)
        query_norms[8 * slot + quad] = norm;
    }
  barrier (CLK_LOCAL_MEM_FENCE);
  if (item < QUERIES && first + item < n_queries) {
    long2 two = NO_RANK;

    for (int i = 0; i < WARPS; i++)
      two = keep_ranks (two, ranks[i][item]);
    report (results, k, first + item, query_norms[item], two);
  }
}
