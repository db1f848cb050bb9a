/* The steps of matching that are the same for every type of element. */
#include "kernels/match/heap.h"

/* Rearranges packed rows as [panel][unit of the row][row of the panel], filling up the last unit
 * and the last panel with zeros.
 * Grid: one item for each row, whole panels; by any number that share its units. */
__kernel
GROUP_SIZE (LISTS_GROUP, 1) void match_interleave (__global const uchar *rows, uint count,
    uint row_bytes, uint unit_bytes, uint panel, __global uchar *panels)
{
  uint row = get_global_id (0), units = (row_bytes + unit_bytes - 1) / unit_bytes;

  if (row / panel * panel >= count)
    return;
  for (uint unit = get_global_id (1); unit < units; unit += get_global_size (1)) {
    size_t slot = ((size_t) (row / panel) * units + unit) * panel + row % panel;

    for (uint i = 0, at = unit * unit_bytes; i < unit_bytes; i++, at++)
      panels[slot * unit_bytes + i] =
          row < count && at < row_bytes ? rows[(size_t) row * row_bytes + at] : 0;
  }
}

/* Keeps the k nearest, in no order, of a query's `slices` lists of k.
 * Grid: one item for each query. */
__kernel
GROUP_SIZE (LISTS_GROUP, 1) void match_merge (__global const CvclCandidate *lists, uint n_queries,
    uint slices, uint k, __global CvclCandidate *merged)
{
  size_t query = get_global_id (0);

  if (query >= n_queries)
    return;
  lists += query * slices * k;
  merged += query * k;
  for (uint i = 0; i < k; i++)
    merged[i] = lists[i];
  for (uint i = k; i < slices * k; i++)
    heap_offer (merged, k, lists[i]);
}
