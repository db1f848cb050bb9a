/* Integral images in local memory, for the kernels shaped for GPUs. The includer defines COLUMNS,
 * ROWS, PITCH (odd, so that a walk down a column meets every bank) and AT (x, y). A tilted image
 * follows the upright one. */

#define PLANE (ROWS * PITCH)

/* A tilted integral is the difference of two sums of row prefixes, one along each diagonal. What a
 * diagonal gathered outside the image cancels in any rectangle, so an item may wrap around the edge
 * and keep its sum. Call it between barriers. */
INLINE void
tilt (__local int *image, int item, int items)
{
#define ROW_PREFIX(x, y) (image[AT (x, y)] - image[AT (x, y - 1)])
  for (int start = item; start < COLUMNS; start += items) {
    int sum = image[PLANE + AT (start, 0)] = 0;

    for (int y = 1, x = start; y < ROWS; y++) {
      x = x == 0 ? COLUMNS - 1 : x - 1;
      image[PLANE + AT (x, y)] = sum += ROW_PREFIX (x, y);
    }
  }
  barrier (CLK_LOCAL_MEM_FENCE);
  for (int start = item; start < COLUMNS; start += items) {
    for (int y = 1, x = start, sum = 0; y < ROWS; y++) {
      sum += ROW_PREFIX (x, y);
      x = x == COLUMNS - 1 ? 0 : x + 1;
      image[PLANE + AT (x, y)] -= sum;
    }
  }
}

INLINE bool
in_subset (__global const uint *subset, int code)
{
  return subset[code >> 5] >> (code & 31) & 1;
}

/* How many windows straight to the left of bit `x` failed the first stage, within this word. OpenCV
 * visits a window only if the whole run has an even length. */
INLINE int
failures_before (uint failed, int x)
{
  return x == 0 ? 0 : clz (~(failed << (32 - x)));
}
