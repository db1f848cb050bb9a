/* Elementwise arithmetic, activations and copies. SLOW adds the slow rows of elementwise.h. */
#include "kernels/net/activation.h"
#include "kernels/net/plain/vectors.h"

/* The integers that a float holds without a gap. */
#define WHOLE_LIMIT 0x1p24f

#define truth(condition) ((condition) ? (float8) 1 : (float8) 0)

INLINE float8
quotient (float8 x, float8 y)
{
  int8 above = convert_int8 (limit (x, -WHOLE_LIMIT, WHOLE_LIMIT));
  int8 below = convert_int8 (limit (y, -WHOLE_LIMIT, WHOLE_LIMIT));

  return convert_float8 (above / (below == 0 ? (int8) 1 : below));
}

#define CASE(NAME, op, formula) \
  case CVCL_NET_##NAME: \
    return formula;

#if SLOW
/* Lane by lane, since each of these is long. */
static __attribute__ ((noinline)) float
calculate_slowly (int arithmetic, float x, float y)
{
  switch (arithmetic) {
    CVCL_NET_SLOW_ARITHMETIC (CASE)
    CVCL_NET_SLOW_UNARY (CASE)
  }
  return x;
}
#endif

INLINE float8
calculate (int arithmetic, float8 x, float8 y)
{
  switch (arithmetic) {
    CASE (FIRST, "", x)
    CVCL_NET_ARITHMETIC (CASE)
    CVCL_NET_UNARY (CASE)
  }
#if SLOW
#define SLOWLY(k) calculate_slowly (arithmetic, x.s##k, y.s##k)
  x = (float8) (SLOWLY (0), SLOWLY (1), SLOWLY (2), SLOWLY (3), SLOWLY (4), SLOWLY (5), SLOWLY (6),
      SLOWLY (7));
#endif
  return x;
}

/* Once an integer is not exact, all that is made from it is NaN. */
INLINE float8
check (const CvclPlainStep *step, float8 x, float8 y, float8 result)
{
  int8 exact = x == x && y == y && result >= step->settings[0] && result <= step->settings[1];

  if (step->arithmetic == CVCL_NET_WHOLE_QUOTIENT || step->arithmetic == CVCL_NET_MODULO)
    exact &= fabs (x) < WHOLE_LIMIT && fabs (y) < WHOLE_LIMIT && y != 0;
  return exact ? result : (float8) NAN;
}

VECTOR_KERNEL (net_map)
{
  FOR_VECTORS {
    float8 x = LOAD (a), y = CVCL_NET_IS_BINARY (step.arithmetic) ? LOAD (b) : x;
    float8 result = calculate (step.arithmetic, x, y);

    if (step.mode == CVCL_NET_CHECKED)
      result = check (&step, x, y, result);
    if (step.then != CVCL_NET_FIRST) {
      float8 z = LOAD (c);

      result = step.then == CVCL_NET_PRODUCT ? result * z
          : step.then == CVCL_NET_SUM        ? result + z
                                             : result - z;
    }
    STORE (activate (step.activation, result));
  }
}
