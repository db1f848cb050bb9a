/* The dense kernels are written once, over LANES neighbouring pixels of a row: a vector on a CPU
 * and a single pixel on a GPU. Combine conditions with & and use them only in ?:, since true is -1
 * in a vector and 1 in a scalar. */

#include "kernels/icp/iteration.h"
#include "kernels/primitives/vector.h"

#if CVCL_GPU

#define LANES 1
typedef float vfloat;
typedef int vint;
#define LANE_INDEX 0
#define FLOATS_AT(pointer) (*(pointer))
#define BYTES_AT(pointer) (*(pointer))
#define BYTE_PAIRS_AT(pointer) vload2 (0, pointer)
#define TO_FLOAT convert_float
#define TO_INT convert_int
#define AS_FLOAT as_float
#define AS_INT as_int
#define DIVIDE native_divide
typedef float2 vfloat_pairs;
typedef uchar2 vuchar_pairs;

INLINE float
add_lanes (vfloat v)
{
  return v;
}

INLINE vint
gather (__global const int *words, vint at)
{
  return words[at];
}

#else

#define LANES CVCL_DENSE_CPU_LANES
typedef float8 vfloat;
typedef int8 vint;
#define LANE_INDEX ((int8) (0, 1, 2, 3, 4, 5, 6, 7))
#define FLOATS_AT(pointer) LOAD (__global, float, 8, pointer)
#define BYTES_AT(pointer) LOAD (__global, uchar, 8, pointer)
#define BYTE_PAIRS_AT(pointer) LOAD (__global, uchar, 16, pointer)
#define TO_FLOAT convert_float8
#define TO_INT convert_int8
#define AS_FLOAT as_float8
#define AS_INT as_int8
#define DIVIDE(a, b) ((a) / (b))
typedef float16 vfloat_pairs;
typedef uchar16 vuchar_pairs;

INLINE float
add_lanes (vfloat v)
{
  float4 folded = v.lo + v.hi;

  return (folded.x + folded.z) + (folded.y + folded.w);
}

INLINE vint
gather (__global const int *words, vint at)
{
  return (int8) (words[at.s0], words[at.s1], words[at.s2], words[at.s3], words[at.s4], words[at.s5],
      words[at.s6], words[at.s7]);
}

#endif

/* These two need aligned addresses. */
#define FLOAT_PAIRS_AT(pointer) (*(__global const vfloat_pairs *) (pointer))
#define STORE(value, pointer) (*(__global vfloat *) (pointer) = (value))

/* The four words of each lane's int4. */
typedef struct {
  vint x, y, z, w;
} vint4;

INLINE vint4
gather4 (__global const int4 *from, const vint *places)
{
#if CVCL_GPU
  int4 v = from[*places];
  vint4 words = { v.x, v.y, v.z, v.w };
#else
  const int *at = (const int *) places;
  int8 a = (int8) (from[at[0]], from[at[4]]), b = (int8) (from[at[1]], from[at[5]]);
  int8 c = (int8) (from[at[2]], from[at[6]]), d = (int8) (from[at[3]], from[at[7]]);
  int16 ab = (int16) (a, b), cd = (int16) (c, d);
  int16 xy = (int16) (ab.s08194c5d, cd.s08194c5d), zw = (int16) (ab.s2a3b6e7f, cd.s2a3b6e7f);
  vint4 words = { xy.s018945cd, xy.s23ab67ef, zw.s018945cd, zw.s23ab67ef };
#endif
  return words;
}

INLINE void
store4 (vint4 words, __global int4 *to)
{
#if CVCL_GPU
  *to = (int4) (words.x, words.y, words.z, words.w);
#else
  int16 xy = (int16) (words.x, words.y), zw = (int16) (words.z, words.w);
  int16 low = (int16) (xy.s08192a3b, zw.s08192a3b), high = (int16) (xy.s4c5d6e7f, zw.s4c5d6e7f);
  __global int8 *pairs = (__global int8 *) to;

  pairs[0] = low.s018923ab;
  pairs[1] = low.s45cd67ef;
  pairs[2] = high.s018923ab;
  pairs[3] = high.s45cd67ef;
#endif
}

INLINE vfloat
larger (vfloat a, vfloat b)
{
  return a > b ? a : b;
}

INLINE vfloat
only_if (vint condition, vfloat value)
{
  return condition ? value : (vfloat) 0;
}
