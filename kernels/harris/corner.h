/* For kernels that give each corner a group of LANES items: 32 on a GPU, and one on a CPU. */

#include "kernels/harris/shapes.h"
#include "kernels/primitives/group.h"
#include "kernels/primitives/vector.h"

#define LANES CORNER_LANES (CVCL_GPU)

/* Shares a loop out among the group. */
#define FOR_OWN(i, count) for (int i = get_local_id (0); i < (count); i += LANES)

#if LANES > 1
#define SUM(Type, value, scratch) group_sum_##Type (value, scratch)
#define MEET() barrier (CLK_LOCAL_MEM_FENCE)
#else
#define SUM(Type, value, scratch) (value)
#define MEET()
#endif

/* A GstCvclPoint. */
typedef struct {
  float x, y, size, angle, response;
} Point;

typedef struct {
  __global const uchar *pixels;
  int width, height, stride;
} Luma;

INLINE __global const uchar *
pixel_row (Luma luma, int y)
{
  return luma.pixels + clamp (y, 0, luma.height - 1) * luma.stride;
}

/* Eight pixels from (x, y) rightwards. Borders: replicated. */
INLINE uchar8
load_pixels (Luma luma, int x, int y)
{
  __global const uchar *row = pixel_row (luma, y);

  if (x >= 0 && x + 8 <= luma.width)
    return LOAD (__global, uchar, 8, row + x);

  int8 at = clamp (x + (int8) (0, 1, 2, 3, 4, 5, 6, 7), (int8) 0, (int8) (luma.width - 1));
  return (uchar8) (row[at.s0], row[at.s1], row[at.s2], row[at.s3], row[at.s4], row[at.s5],
      row[at.s6], row[at.s7]);
}

#define ADD_LANES(v) ((v).s0 + (v).s1 + (v).s2 + (v).s3 + (v).s4 + (v).s5 + (v).s6 + (v).s7)
