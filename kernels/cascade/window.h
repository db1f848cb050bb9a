/* The arithmetic of a window, the same for one window (GPUs) and for a vector of them (CPUs).
 * Define WIDTH as nothing or as the vector's width before including it. */

#include "kernels/cascade/types.h"
#include "kernels/common/device.h"

/* OpenCV rounds every product. */
#pragma OPENCL FP_CONTRACT OFF

#define PASTE_(a, b) a##b
#define PASTE(a, b) PASTE_ (a, b)
#define Int PASTE (int, WIDTH)
#define Uint PASTE (uint, WIDTH)
#define Long PASTE (long, WIDTH)
#define Float PASTE (float, WIDTH)
#define to_Int PASTE (convert_int, WIDTH)
#define to_Long PASTE (convert_long, WIDTH)
#define to_Float PASTE (convert_float, WIDTH)

/* Up to this area, area * squares - sum^2 fits 32 bits. */
#define NARROW_AREA 514

/* 1 / sqrt (area * squares - sum^2), rounded as if computed in double, which a device may lack: one
 * Newton step with an exact residual. NaN for a flat window. */
INLINE Float
window_norm (int area, Uint sum, Uint squares)
{
  Float coarse, fine;

  if (area <= NARROW_AREA) {
    Uint spread = (uint) area * squares - sum * sum;

    coarse = to_Float (to_Int (spread >> 8)) * 256.0f;
    fine = to_Float (to_Int (spread & 255));
  } else {
    Long spread = (long) area * to_Long (squares) - to_Long (sum) * to_Long (sum);

    coarse = to_Float (to_Int (spread >> 23)) * 0x1p23f;
    fine = to_Float (to_Int (spread & 0x7fffff));
  }

  Float high = coarse + fine, low = fine - (high - coarse);
  Float guess = rsqrt (high);
  Float square = guess * guess, square_error = fma (guess, guess, -square);
  Float residual = fma (-high, square, (Float) 1.0f) - fma (high, square_error, low * square);

  return fma (guess * 0.5f, residual, guess);
}

#define RECT_SUM(a, b, c, d) ((a) - (b) - (c) + (d))

/* The pattern of a 3x3 grid of cells, from its 16 corners. */
INLINE Int
lbp_code (const Int *c)
{
#define CELL(i) RECT_SUM (c[i], c[i + 1], c[i + 4], c[i + 5])
#define BIT(i, value) (CELL (i) >= centre ? (Int) value : (Int) 0)
  Int centre = CELL (5);

  return BIT (0, 128) | BIT (1, 64) | BIT (2, 32) | BIT (6, 16) | BIT (10, 8) | BIT (9, 4) |
      BIT (8, 2) | BIT (4, 1);
#undef BIT
#undef CELL
}

#define STAGE_PASSED(high, low, low_bits) ((high) + ((low) >> (low_bits)) >= 0)
