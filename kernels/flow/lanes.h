/* How the pixels of one point's window are shared out. A strip is LANES columns of STRIP_ROWS rows.
 * On a GPU the items of a group take narrow strips in turn; on a CPU one item takes them all, as
 * vectors. Every item must call total() and share(). */
#include "kernels/flow/layout.h"
#include "kernels/primitives/group.h"
#include "kernels/primitives/vector.h"

#define ITEMS FLOW_GROUP (CVCL_GPU)

#if CVCL_GPU

#define ITEM ((int) get_local_id (0))
#define LANES 1
/* The usual window makes 63 strips. Its patch would make 69, and wait for memory a third time. */
#define STRIP_ROWS(side) ((side) == WINDOW ? ((side) + 2) / 3 : (side))
#define LANE_NUMBERS 0.0f
#define PIXELS(pointer) ((float) *(pointer))
#define FLOATS(pointer) (*(pointer))
#define SHARED __local
#define UNROLL_ROWS _Pragma ("unroll")
typedef float Lanes;

INLINE void
share (void)
{
  barrier (CLK_LOCAL_MEM_FENCE);
}

/* The sums of eight values over the window, the same for every item. */
INLINE float8
total (const Lanes values[8], __local float *scratch)
{
  float sums[8];

#if HAS_WARP
  /* Each exchange halves the values that a lane is left to add up: 17 shuffles in place of 40. */
#pragma unroll
  for (int i = 0; i < 8; i++)
    sums[i] = values[i];
#pragma unroll
  for (int n = 4; n > 0; n /= 2)
#pragma unroll
    for (int i = 0; i < n; i++) {
      float kept = ITEM & n ? sums[i + n] : sums[i], given = ITEM & n ? sums[i] : sums[i + n];

      sums[i] = kept + as_float (warp_xor (as_uint (given), n));
    }

  float sum = sums[0] + as_float (warp_xor (as_uint (sums[0]), 8));
  sum += as_float (warp_xor (as_uint (sum), 16));
#pragma unroll
  for (int i = 0; i < 8; i++)
    sums[i] = as_float (warp_from (as_uint (sum), i));
#else
  for (int i = 0; i < 8; i++)
    scratch[8 * ITEM + i] = values[i];
  share ();

  float part = 0;
  for (int i = 0; i < 8; i++)
    part += scratch[i * ITEMS + ITEM];
  scratch[8 * ITEMS + ITEM] = part;
  share ();
  for (int i = 0; i < 8; i++) {
    __local const float *parts = scratch + 8 * ITEMS + i;

    sums[i] = parts[0] + parts[8] + parts[16] + parts[24];
  }
#endif
  return (float8) (sums[0], sums[1], sums[2], sums[3], sums[4], sums[5], sums[6], sums[7]);
}

INLINE uint
least (uint value, __local float *scratch)
{
  return group_min_uint (value, (__local uint *) scratch);
}

#else

#define ITEM 0
#define STRIP_ROWS(side) (side)
#define SHARED __private
#define UNROLL_ROWS _Pragma ("unroll 3")

#ifdef __AVX512F__
#define LANES 16
#define LANE_NUMBERS ((float16) (0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15))
#define PIXELS(pointer) convert_float16 (LOAD (__global, uchar, 16, pointer))
#define EIGHT(lanes) ((lanes).lo + (lanes).hi)
typedef float16 Lanes;
#else
#define LANES 8
#define LANE_NUMBERS ((float8) (0, 1, 2, 3, 4, 5, 6, 7))
#define PIXELS(pointer) convert_float8 (LOAD (__global, uchar, 8, pointer))
#define EIGHT(lanes) (lanes)
typedef float8 Lanes;
#endif

typedef Lanes LooseLanes __attribute__ ((aligned (4)));
#define FLOATS(pointer) (*(const LooseLanes *) (pointer))

INLINE void
share (void)
{
}

INLINE float8
add_pairs (float8 a, float8 b)
{
  return (float8) (a.even, b.even) + (float8) (a.odd, b.odd);
}

INLINE float8
total (const Lanes values[8], float *scratch)
{
  float8 v[8];

#pragma unroll
  for (int i = 0; i < 8; i++)
    v[i] = EIGHT (values[i]);
  return add_pairs (add_pairs (add_pairs (v[0], v[1]), add_pairs (v[2], v[3])),
      add_pairs (add_pairs (v[4], v[5]), add_pairs (v[6], v[7])));
}

INLINE uint
least (uint value, float *scratch)
{
  return value;
}

#endif

#define SCRATCH_FLOATS (9 * ITEMS)

/* Strips cover a square, and may reach beyond it. */
#define STRIPS_ACROSS(side) (((side) + LANES - 1) / LANES)
#define STRIPS_DOWN(side) (((side) + STRIP_ROWS (side) - 1) / STRIP_ROWS (side))

/* Runs a statement for each of this item's strips, whose top left pixel is (left, top). */
#define FOR_EACH_STRIP(side, left, top) \
  for (int strip = ITEM, left, top; left = strip % STRIPS_ACROSS (side) * LANES, \
           top = strip / STRIPS_ACROSS (side) * STRIP_ROWS (side), \
           strip < STRIPS_ACROSS (side) * STRIPS_DOWN (side); \
       strip += ITEMS)
