/* The k nearest so far, as a heap with the farthest at its root. */
#include "kernels/common/device.h"
#include "kernels/match/layout.h"

#define NOBODY ((CvclCandidate){ ULONG_MAX, UINT_MAX, 0 })

INLINE bool
nearer (CvclCandidate a, CvclCandidate b)
{
  return a.key < b.key || (a.key == b.key && a.index < b.index);
}

/* Returns whether the candidate took the place of the farthest. */
INLINE bool
heap_offer (__global CvclCandidate *heap, uint k, CvclCandidate candidate)
{
  uint at = 0;

  if (!nearer (candidate, heap[0]))
    return false;
  for (uint child = 1; child < k; child = 2 * at + 1) {
    child += child + 1 < k && nearer (heap[child], heap[child + 1]);
    if (!nearer (candidate, heap[child]))
      break;
    heap[at] = heap[child];
    at = child;
  }
  heap[at] = candidate;
  return true;
}
