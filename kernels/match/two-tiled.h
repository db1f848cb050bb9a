/* The two nearest on any GPU: a tiled product in floats.
 *
 * Bytes are centred on zero, which leaves distances as they are and keeps every sum below 2^24,
 * where floats are exact. An item has 4 queries by 8 train rows. */

#define QUERIES TWO_TILED_QUERIES
#define ROWS 128
#define STAGED (QUERIES + ROWS)

/* Writes 16 bytes down a column of the tile, and returns the sum of their squares. */
INLINE float
stage (uchar16 bytes, __local float *column)
{
  float values[16], sum = 0;

  vstore16 (convert_float16 (bytes) - 128, 0, values);
#pragma unroll
  for (int i = 0; i < 16; i++) {
    column[i * STAGED] = values[i];
    sum += values[i] * values[i];
  }
  return sum;
}

INLINE long2
keep_four (long2 two, int4 scores, uint row, uint n_train)
{
  int each[4] = { scores.x, scores.y, scores.z, scores.w };

#pragma unroll
  for (int i = 0; i < 4; i++)
    if (each[i] < (int) (two.y >> 32) && row + i < n_train)
      two = keep_rank (two, rank_of (each[i], row + i));
  return two;
}

/* Grid: one group for QUERIES queries. */
__kernel
GROUP_SIZE (TWO_TILED_GROUP, 1) void match_two_nearest (__global const uchar16 *queries,
    uint n_queries, __global const uchar16 *train, uint n_train, uint k, __global uint4 *results)
{
  /* Each line holds one element of the queries, then of the train rows. */
  __local float4 tile[16][STAGED / 4], norms[STAGED / 4];
  __local long2 ranks[16][QUERIES];
  uint item = get_local_id (0), first = get_group_id (0) * QUERIES;
  uint left = QUERIES / 4 + item % 16, right = left + 16;
  long2 two[4] = { NO_RANK, NO_RANK, NO_RANK, NO_RANK };

  for (uint row = 0; row < n_train; row += ROWS) {
    __global const uchar16 *from = item < QUERIES
        ? queries + (size_t) min (first + item, n_queries - 1) * (LENGTH / 16)
        : train + (size_t) min (row + item - QUERIES, n_train - 1) * (LENGTH / 16);
    uchar16 next = from[0];
    float8 dots[4] = { 0 };
    float norm = 0;

    for (uint step = 0; step < LENGTH / 16; step++) {
      barrier (CLK_LOCAL_MEM_FENCE);
      if (item < STAGED) {
        norm += stage (next, (__local float *) tile + item);
        ((__local float *) norms)[item] = norm;
        next = from[min (step + 1, LENGTH / 16U - 1)];
      }
      barrier (CLK_LOCAL_MEM_FENCE);
#pragma unroll 4
      for (int i = 0; i < 16; i++) {
        float4 q = tile[i][item / 16];
        float8 t = (float8) (tile[i][left], tile[i][right]);

        dots[0] += q.x * t;
        dots[1] += q.y * t;
        dots[2] += q.z * t;
        dots[3] += q.w * t;
      }
    }
#pragma unroll
    for (int i = 0; i < 4; i++) {
      two[i] = keep_four (two[i], convert_int4 (norms[left]) - 2 * convert_int4 (dots[i].lo),
          row + item % 16 * 4, n_train);
      two[i] = keep_four (two[i], convert_int4 (norms[right]) - 2 * convert_int4 (dots[i].hi),
          row + item % 16 * 4 + ROWS / 2, n_train);
    }
  }

#pragma unroll
  for (int i = 0; i < 4; i++)
    ranks[item % 16][item / 16 * 4 + i] = two[i];
  barrier (CLK_LOCAL_MEM_FENCE);
  if (item < QUERIES && first + item < n_queries) {
    long2 all = NO_RANK;

    for (int i = 0; i < 16; i++)
      all = keep_ranks (all, ranks[i][item]);
    report (results, k, first + item, (uint) ((__local float *) norms)[item], all);
  }
}
