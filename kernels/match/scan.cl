/* The general search: any type, norm and length; the k nearest, or all within a radius.
 *
 * Rows are interleaved, so that a vector holds the same element of several queries and no sum runs
 * across lanes. The train rows are cut into slices, and each query has a list for each slice. */
#include "kernels/match/heap.h"
#include "kernels/match/metric.h"

INLINE __global const ELEMENT *
row_at (__global const ELEMENT *panels, uint row, uint length)
{
  return panels + (size_t) (row / PANEL) * PANEL * length + row % PANEL;
}

/* Returns whether any of the sums is within its lane's limit. */
INLINE bool
sum_tile (__global const ELEMENT *queries, __global const ELEMENT *train, uint length, Sums limits,
    Sums *sums)
{
  Sums s0 = 0, s1 = 0, s2 = 0, s3 = 0;

  for (uint i = 0; i < length; i++, queries += PANEL, train += PANEL) {
    Elements a = *(__global const Elements *) queries;
    JOIN (ELEMENT, SCAN_ROWS) b = *(__global const JOIN (ELEMENT, SCAN_ROWS) *) train;

    s0 = add_term (s0, a, (Elements) b.s0);
    s1 = add_term (s1, a, (Elements) b.s1);
    s2 = add_term (s2, a, (Elements) b.s2);
    s3 = add_term (s3, a, (Elements) b.s3);
  }
  if (!any ((s0 <= limits) | (s1 <= limits) | (s2 <= limits) | (s3 <= limits)))
    return false;
  sums[0] = s0;
  sums[1] = s1;
  sums[2] = s2;
  sums[3] = s3;
  return true;
}

/* Finds the train rows whose keys are at most `max_key`.
 *
 * With k > 0, list i is a heap of the k nearest at lists[i * k]. With k = 0, every row found
 * advances cursors[i], and is written there unless `lists` is null.
 * Grid: one item for SCAN_LANES queries, by one for each slice. */
__kernel
GROUP_SIZE (SCAN_GROUP (CVCL_GPU), 1) void match_scan (__global const ELEMENT *queries,
    uint n_queries, __global const ELEMENT *train, uint n_train, uint length, uint slice_rows,
    uint k, ulong max_key, __global uint *cursors, __global CvclCandidate *lists)
{
  uint first = get_global_id (0) * SCAN_LANES, slice = get_global_id (1);
  uint slices = get_global_size (1), end = min ((slice + 1) * slice_rows, n_train);
  /* A larger sum than one that was turned down need not be looked at. */
  union {
    Sums all;
    SUM lane[SCAN_LANES];
  } limits = { (Sums) NO_LIMIT };
  union {
    Sums all[SCAN_ROWS];
    SUM at[SCAN_ROWS][SCAN_LANES];
  } sums;

  if (first >= n_queries)
    return;
  uint lanes = min (n_queries - first, (uint) SCAN_LANES);
  for (uint lane = lanes; lane < SCAN_LANES; lane++)
    limits.lane[lane] = 0;
  for (uint lane = 0; lane < lanes; lane++)
    for (uint i = 0; i < k; i++)
      lists[((size_t) (first + lane) * slices + slice) * k + i] = NOBODY;

  queries = row_at (queries, first, length);
  for (uint row = slice * slice_rows; row < end; row += SCAN_ROWS) {
    __global const ELEMENT *rows = row_at (train, row, length);

    if (!sum_tile (queries, rows, length, limits.all, sums.all))
      continue;
    for (uint r = 0; r < min (end - row, (uint) SCAN_ROWS); r++)
      for (uint lane = 0; lane < lanes; lane++) {
        SUM sum = sums.at[r][lane];
        if (sum > limits.lane[lane])
          continue;

        size_t list = (size_t) (first + lane) * slices + slice;
        CvclCandidate found = { key_of (sum, queries + lane, rows + r, length), row + r, 0 };
        if (found.key > max_key || (k && !heap_offer (lists + list * k, k, found))) {
          limits.lane[lane] = sum > SMALL_SUM ? sum : SMALL_SUM;
        } else if (!k) {
          if (lists)
            lists[cursors[list]] = found;
          cursors[list]++;
        }
      }
  }
}
