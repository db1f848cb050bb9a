/* Vectors of channels, and activations on them. */

#include "kernels/common/device.h"
#include "kernels/net/cpu-job.h"

/* A function that is compiled once, with registers of its own. Without the second attribute, the
 * compiler splits each vector in two. */
#ifdef __AVX512F__
#define APART static __attribute__ ((noinline, min_vector_width (512)))
#else
#define APART static __attribute__ ((noinline))
#endif

/* Oclgrind cannot load what is left by inlining a function that returns a struct. */
#ifdef __SPIR__
#undef INLINE
#define INLINE APART
#endif

/* A loop of a constant length, which must be unrolled for its values to stay in registers. */
#define foreach(i, count) _Pragma ("clang loop unroll(full)") for (int i = 0; i < (count); i++)

/* Vectors at any element's address. */
typedef float16 Loose __attribute__ ((aligned (4)));
typedef uchar16 LooseBytes __attribute__ ((aligned (1)));

/* Unlike max and min, these are one instruction. Where `b` is not a number, nor is the result. */
#define LARGER(a, b) ((a) > (b) ? (a) : (b))
#define SMALLER(a, b) ((a) < (b) ? (a) : (b))

/* Where a row of pixels goes. */
typedef struct {
  __global float *first;
  long pitch;
} Target;

/* Some blocks of a row of pixels, packed in a worker's memory. */
typedef struct {
  __global float16 *values;
  long n_pixels, n_blocks;
} Line;

INLINE Target
target_of (const Line *line)
{
  return (Target){ (__global float *) line->values, line->n_blocks * CPU_LANES };
}

INLINE float16
limit (float16 x, float16 low, float16 high)
{
  x = LARGER (low, x);
  return SMALLER (high, x);
}

/* A sigmoid is a long chain of steps that wait for each other, so several go side by side. */
#ifdef __AVX512F__
#define ABREAST 4
#else
#define ABREAST 2
#endif

/* exp (-x), to 2e-7 of itself but for the rounding of x: a power of two, times a polynomial of the
 * fraction that is left over. */
INLINE void
exp_of_minus (const float16 *x, float16 *result)
{
  const float terms[] = { 0.0018671829f, 0.0090166876f, 0.055800447f, 0.24016415f, 0.69315136f, 1 };
  float16 power[ABREAST], fraction[ABREAST];

  foreach (i, ABREAST) {
#ifdef __AVX512DQ__
    power[i] = x[i] * -M_LOG2E_F;
    fraction[i] = __builtin_ia32_reduceps512_mask (power[i], 9 /* down */, (float16) 0, -1, 4);
#else
    /* Adding 1.5 * 2^23 leaves the whole part in the lowest bits. */
    float16 exact = limit (x[i] * -M_LOG2E_F, -125, 125);

    power[i] = (exact - 0.5f) + 0x1.8p23f;
    fraction[i] = exact - (power[i] - 0x1.8p23f);
#endif
    result[i] = terms[0];
  }
  foreach (k, 5)
    foreach (i, ABREAST)
      result[i] = result[i] * fraction[i] + terms[k + 1];
  foreach (i, ABREAST)
#ifdef __AVX512DQ__
    result[i] = __builtin_ia32_scalefps512_mask (result[i], power[i], (float16) 0, -1, 4);
#else
    result[i] = as_float16 (as_uint16 (result[i]) + (as_uint16 (power[i]) << 23));
#endif
}

INLINE void
apply (CvclNetActivation activation, const float16 *x, float16 *y)
{
  float a = activation.a, b = activation.b;

  switch (activation.function) {
    case CVCL_NET_SILU:
      exp_of_minus (x, y);
      foreach (i, ABREAST)
        y[i] = x[i] / (1 + y[i]);
      break;
    case CVCL_NET_SIGMOID:
      exp_of_minus (x, y);
      foreach (i, ABREAST)
        y[i] = 1 / (1 + y[i]);
      break;
    case CVCL_NET_CLAMP:
      foreach (i, ABREAST)
        y[i] = limit (x[i], a, b);
      break;
    case CVCL_NET_LEAKY:
      foreach (i, ABREAST)
        y[i] = x[i] < 0 ? a * x[i] : x[i];
      break;
    case CVCL_NET_HARD_SIGMOID:
      foreach (i, ABREAST)
        y[i] = limit (a * x[i] + b, 0, 1);
      break;
    case CVCL_NET_HARD_SWISH:
      foreach (i, ABREAST)
        y[i] = x[i] * limit (a * x[i] + b, 0, 1);
      break;
    default:
      foreach (i, ABREAST)
        y[i] = x[i];
  }
}

INLINE void
activate_as (CvclNetActivation activation, int16 applies, Line line, Target target)
{
  long block = 0, gap = target.pitch - line.n_blocks * CPU_LANES;

#pragma nounroll
  for (long left = line.n_pixels * line.n_blocks; left > 0; left -= ABREAST) {
    float16 x[ABREAST], y[ABREAST];

    foreach (i, ABREAST)
      x[i] = *line.values++;
    apply (activation, x, y);
    foreach (i, ABREAST) {
      if (i >= left)
        break;
      *(__global Loose *) target.first = applies ? y[i] : x[i];
      target.first += CPU_LANES;
      if (++block == line.n_blocks) {
        block = 0;
        target.first += gap;
      }
    }
  }
}

/* The target may be the line itself. Reads a little past the line. */
APART void
activate (const Line *line, __global const CpuActivation *how, const Target *target)
{
  const int16 lanes = (int16) (0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15);

  if (how->activation.function == CVCL_NET_SILU && how->n_lanes == CPU_LANES)
    activate_as ((CvclNetActivation){ CVCL_NET_SILU }, -1, *line, *target);
  else
    activate_as (how->activation, lanes < how->n_lanes, *line, *target);
}

INLINE bool
does_something (__global const CpuActivation *how)
{
  return how->activation.function != CVCL_NET_IDENTITY;
}

INLINE void
activate_in_place (const Line *line, __global const CpuActivation *how)
{
  Target target = target_of (line);

  if (does_something (how))
    activate (line, how, &target);
}
