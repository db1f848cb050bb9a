/* The two nearest on a CPU.
 *
 * Bytes are widened to 16 bits and taken in pairs. A vector holds the same pair of sixteen queries,
 * and is multiplied by one train row's pair, so no sum runs across lanes. */

#define PAIRS (LENGTH / 2)
/* A tile's sums take eight registers. */
#ifdef __AVX512BW__
#define ROWS TWO_VECTOR_ROWS
#else
#define ROWS (TWO_VECTOR_ROWS / 2)
#endif

INLINE int8
multiply_pairs (int8 a, int8 b)
{
#ifdef __AVX2__
  return __builtin_ia32_pmaddwd256 (as_short16 (a), as_short16 (b));
#else
  return (a & 0xffff) * (b & 0xffff) + (a >> 16) * (b >> 16);
#endif
}

INLINE int16
add_products (int16 sums, int16 a, int b)
{
#ifdef __AVX512BW__
  typedef short short32 __attribute__ ((vector_size (64)));

  return sums +
      __builtin_ia32_pmaddwd512 (
          __builtin_astype (a, short32), __builtin_astype ((int16) b, short32));
#else
  return sums + (int16) (multiply_pairs (a.lo, b), multiply_pairs (a.hi, b));
#endif
}

/* Widens the train rows, and starts their keys. Rows that fill up the last tile never rank.
 * Grid: one item for each row, whole tiles. */
__kernel
GROUP_SIZE (LISTS_GROUP, 1) void match_widen (
    __global const uchar16 *train, uint n_train, __global short16 *wide, __global int *keys)
{
  size_t row = get_global_id (0);
  int8 squares = 0;

  if (row / ROWS * ROWS >= n_train)
    return;
  for (size_t at = row * (LENGTH / 16); at < (row + 1) * (LENGTH / 16); at++) {
    short16 values = row < n_train ? convert_short16 (train[at]) : (short16) 0;

    wide[at] = values;
    squares += multiply_pairs (as_int8 (values), as_int8 (values));
  }

  int4 half_sums = squares.lo + squares.hi;
  int norm = half_sums.x + half_sums.y + half_sums.z + half_sums.w;
  keys[row] = row < n_train ? (norm << POSITION_BITS) + (int) (row % POSITIONS) : NO_KEY;
}

typedef union {
  int16 all;
  int lane[TWO_VECTOR_QUERIES];
} Lanes;

INLINE void
score_tile (const Lanes *queries, __global const int *rows, __global const int *bases, int16 *best,
    int16 *second)
{
  int16 dots[ROWS] = { 0 };

#pragma unroll 2
  for (int i = 0; i < PAIRS; i++)
#pragma unroll
    for (int r = 0; r < ROWS; r++)
      dots[r] = add_products (dots[r], queries[i].all, rows[r * PAIRS + i]);
#pragma unroll
  for (int r = 0; r < ROWS; r++) {
    int16 key = as_int16 ((uint) bases[r] - as_uint16 (dots[r]) * (2 * POSITIONS));

    *second = min (*second, max (*best, key));
    *best = min (*best, key);
  }
}

INLINE long
widen (int key, uint start)
{
  return key == NO_KEY ? NO_RANK : rank_of (key >> POSITION_BITS, start + (key & (POSITIONS - 1)));
}

/* Grid: one item for TWO_VECTOR_QUERIES queries. */
__kernel GROUP_SIZE (1, 1) void match_two_nearest (__global const uchar2 *query_rows,
    uint n_queries, __global const int *train, uint n_train, uint k, __global uint4 *results,
    __global const int *keys)
{
  uint first = get_global_id (0) * TWO_VECTOR_QUERIES;
  uint lanes = min (n_queries - first, (uint) TWO_VECTOR_QUERIES);
  Lanes queries[PAIRS], norms = { 0 };
  long2 two[TWO_VECTOR_QUERIES];

  for (uint lane = 0; lane < TWO_VECTOR_QUERIES; lane++) {
    for (int i = 0; i < PAIRS; i++) {
      uchar2 pair = query_rows[(size_t) (first + min (lane, lanes - 1)) * PAIRS + i];

      queries[i].lane[lane] = as_int (convert_short2 (pair));
      norms.lane[lane] += pair.x * pair.x + pair.y * pair.y;
    }
    two[lane] = NO_RANK;
  }

  for (uint start = 0; start < n_train; start += POSITIONS) {
    Lanes best = { (int16) NO_KEY }, second = best;

    for (uint row = start; row < min (start + POSITIONS, n_train); row += ROWS)
      score_tile (queries, train + (size_t) row * PAIRS, keys + row, &best.all, &second.all);
    for (uint lane = 0; lane < lanes; lane++)
      two[lane] = keep_rank (
          keep_rank (two[lane], widen (best.lane[lane], start)), widen (second.lane[lane], start));
  }
  for (uint lane = 0; lane < lanes; lane++)
    report (results, k, first + lane, norms.lane[lane], two[lane]);
}
