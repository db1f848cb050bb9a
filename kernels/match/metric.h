/* Distances for the general scan. The host defines:
 *
 *   ELEMENT  the type of a descriptor's elements
 *   SUM      the type that they are summed in
 *   NORM     1 for L1, 2 for L2, 0 for Hamming
 *   FLOATS   the bits in ELEMENT if it is a floating-point type, else 0
 *   INEXACT  the same for SUM */
#include "kernels/common/device.h"
#include "kernels/match/layout.h"

#if FLOATS == 64
#pragma OPENCL EXTENSION cl_khr_fp64 : enable
#endif

#define JOIN_NOW(a, b) a##b
#define JOIN(a, b) JOIN_NOW (a, b)
typedef JOIN (ELEMENT, SCAN_LANES) Elements;
typedef JOIN (SUM, SCAN_LANES) Sums;
#define convert_sums JOIN (convert_, JOIN (SUM, SCAN_LANES))

#define PANEL SCAN_PANEL (CVCL_GPU)

#if INEXACT
#define NO_LIMIT ((SUM) INFINITY)
#else
#define NO_LIMIT ((SUM) ULONG_MAX)
#endif

INLINE Sums
add_term (Sums sums, Elements a, Elements b)
{
#if NORM == 0 && CVCL_GPU
  return sums + popcount (a ^ b);
#elif NORM == 0
  /* CPU drivers take popcount() one lane at a time. This sums bits in twos, fours, then bytes. */
  uint8 bits = a ^ b;
  bits -= (bits >> 1) & 0x55555555;
  bits = (bits & 0x33333333) + ((bits >> 2) & 0x33333333);
  return sums + ((((bits + (bits >> 4)) & 0x0f0f0f0f) * 0x01010101) >> 24);
#elif FLOATS
  Sums gap = a - b;
  return sums + (NORM == 1 ? fabs (gap) : gap * gap);
#else
  /* The difference of any two 32-bit integers fits in 32 unsigned bits. */
  int8 x = convert_int8 (a), y = convert_int8 (b);
  uint8 gap = as_uint8 (max (x, y)) - as_uint8 (min (x, y));
#if NORM == 1
  return sums + convert_sums (gap);
#elif INEXACT
  return sums + convert_sums (gap) * convert_sums (gap);
#else
  return sums + convert_sums (gap * gap);
#endif
#endif
}

/* A floating-point sum below SMALL_SUM may have lost terms to underflow, and an infinite one has
 * overflowed. Either is summed again, scaled by a power of two that brings it into range. */
#if FLOATS == 64
#define SMALL_SUM 0x1p-900
#define RESCUE_EXPONENT 600
#elif FLOATS
#define SMALL_SUM 0x1p-90f
#define RESCUE_EXPONENT 90
#else
#define SMALL_SUM 0
#endif

#if FLOATS
INLINE SUM
scaled_sum (__global const ELEMENT *a, __global const ELEMENT *b, uint length, int exponent)
{
  SUM scale = ldexp ((SUM) 1, exponent), sum = 0;

  for (size_t i = 0; i < (size_t) length * PANEL; i += PANEL) {
    SUM gap = exponent > 0 ? (a[i] - b[i]) * scale : a[i] * scale - b[i] * scale;
    sum += NORM == 1 ? fabs (gap) : gap * gap;
  }
  return sum;
}
#endif

/* `a` and `b` are the rows that gave the sum. The key of float64 rows is their distance; every
 * other key is the sum, so for L2 the square of the distance. */
INLINE CvclKey
key_of (SUM sum, __global const ELEMENT *a, __global const ELEMENT *b, uint length)
{
  int exponent = 0;

#if FLOATS
  if (sum < SMALL_SUM || isinf (sum)) {
    exponent = sum < SMALL_SUM ? RESCUE_EXPONENT : -RESCUE_EXPONENT;
    sum = scaled_sum (a, b, length, exponent);
  }
#endif
#if INEXACT == 64
  return as_ulong (ldexp (NORM == 1 ? sum : sqrt (sum), -exponent));
#elif INEXACT
  /* Widens to a double with integers, since the device may have none. */
  return sum == 0 ? 0
                  : ((ulong) as_uint (sum) << 29) + ((ulong) (1023 - 127 - NORM * exponent) << 52);
#else
  return sum;
#endif
}
