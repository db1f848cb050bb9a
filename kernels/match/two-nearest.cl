/* The two nearest train rows of each query, for uint8 rows under L2, exactly.
 *
 * |q - t|^2 = |q|^2 + |t|^2 - 2 q.t, so the work is a matrix product. Rows are ranked by the score
 * |t|^2 - 2 q.t, and |q|^2 is added at the end. Each shape defines match_two_nearest.
 *
 * The host defines LENGTH, the bytes in a row: a multiple of 16, at most TWO_MAX_LENGTH; and
 * DOUBLES, whether the device has them. */
#include "kernels/common/device.h"
#include "kernels/match/layout.h"

/* A rank is a score above a row's index, so that ties go to the lowest index. A long2 holds the
 * two least ranks. */
#define NO_RANK LONG_MAX

INLINE long
rank_of (int score, uint row)
{
  return upsample (score, row);
}

INLINE long2
keep_rank (long2 two, long rank)
{
  return (long2) (min (two.x, rank), min (two.y, max (two.x, rank)));
}

INLINE long2
keep_ranks (long2 two, long2 others)
{
  return keep_rank (keep_rank (two, others.x), others.y);
}

#if DOUBLES
#pragma OPENCL EXTENSION cl_khr_fp64 : enable
#endif

/* Writes a query's k results, each in the layout of a GstCvclNeighbor. Without doubles, the squared
 * distance stands in for the distance. */
INLINE void
report (__global uint4 *results, uint k, uint query, uint query_norm, long2 two)
{
  for (uint i = 0; i < k; i++) {
    long rank = i ? two.y : two.x;
    uint square = (uint) (rank >> 32) + query_norm;
#if DOUBLES
    uint2 distance = as_uint2 (sqrt ((double) square));
#else
    uint2 distance = as_uint2 ((ulong) square);
#endif

    results[query * k + i] = (uint4) (query, (uint) rank, distance);
  }
}

/* Inner loops rank in 32 bits: a key is a score above as many bits of position as fit beside it,
 * and is widened to a rank before the positions run out. |score| <= LENGTH * 255^2. */
#define POSITION_BITS (LENGTH <= 128 ? 8 : LENGTH <= 256 ? 7 : 6)
#define POSITIONS (1 << POSITION_BITS)
#define NO_KEY INT_MAX

#if !CVCL_GPU
#include "kernels/match/two-vector.h"
#elif TWO_HAS_TENSOR_CORES(CVCL_PTX)
#include "kernels/match/two-tensor.h"
#else
#include "kernels/match/two-tiled.h"
#endif
