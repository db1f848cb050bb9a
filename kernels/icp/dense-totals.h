/* Adding up the normal equations of the dense method. */

#include "kernels/icp/lanes.h"

typedef struct {
  vfloat row[7]; /* a residual's six derivatives, then its value */
  vfloat weight;
} Equation;

/* A CPU has too few registers for all the sums. It collects equations, and adds a few columns at a
 * time. */
#define PENDING 64

typedef struct {
  vfloat sums[CVCL_ICP_SUMS];
#if !CVCL_GPU
  Equation pending[PENDING];
  int count;
#endif
} Totals;

/* The gradient follows the matrix in the sums, as a seventh row. */
INLINE void
add_columns (vfloat *sums, const Equation *equations, int count, int first, int end)
{
  vfloat part[7][6];

#pragma unroll
  for (int k = 0; k < 42; k++)
    part[k / 6][k % 6] = 0;
  for (const Equation *e = equations; e < equations + count; e++) {
#pragma unroll
    for (int j = 0; j < 6; j++) {
      vfloat weighted = e->weight * e->row[j];

#pragma unroll
      for (int i = 0; i < 7; i++)
        part[i][j] += weighted * e->row[i];
    }
  }
#pragma unroll
  for (int k = 0; k < 42; k++) {
    int i = k / 6, j = k % 6;

    if (j >= first && j < end && j <= i)
      sums[i * (i + 1) / 2 + j] += part[i][j];
  }
}

INLINE void
totals_clear (Totals *totals)
{
#pragma unroll
  for (int i = 0; i < CVCL_ICP_SUMS; i++)
    totals->sums[i] = 0;
#if !CVCL_GPU
  totals->count = 0;
#endif
}

/* Adds the pending equations, if there are at least `least`. */
INLINE void
totals_settle (Totals *totals, int least)
{
#if !CVCL_GPU
  if (totals->count < least)
    return;
  add_columns (totals->sums, totals->pending, totals->count, 0, 1);
  add_columns (totals->sums, totals->pending, totals->count, 1, 3);
  add_columns (totals->sums, totals->pending, totals->count, 3, 6);
  totals->count = 0;
#endif
}

INLINE void
totals_add (Totals *totals, Equation e)
{
#if CVCL_GPU
#pragma unroll
  for (int j = 0; j < 6; j++) {
    vfloat weighted = e.weight * e.row[j];

#pragma unroll
    for (int i = j; i < 7; i++)
      totals->sums[i * (i + 1) / 2 + j] += weighted * e.row[i];
  }
#else
  totals->pending[totals->count++] = e;
#endif
}
