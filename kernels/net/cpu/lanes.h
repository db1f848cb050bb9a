/* Vectors of channels, and activations on them. */

#include "kernels/common/device.h"
#include "kernels/net/cpu/job.h"

/* A function that is compiled once, with registers of its own. It starts a cache line, or its
 * loops' speed would vary by a tenth with the code before it. Without the last attribute, the
 * compiler splits each vector in two. */
#ifdef __AVX512F__
#define APART static __attribute__ ((noinline, aligned (64), min_vector_width (512)))
#else
#define APART static __attribute__ ((noinline, aligned (64)))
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
typedef float4 LooseFour __attribute__ ((aligned (4)));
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

/* A sigmoid is a long chain of steps that wait for each other, so several go side by side if the
 * registers hold them. */
#ifdef __AVX512F__
#define ABREAST 4
#else
#define ABREAST 1
#endif

/* Beyond this a sigmoid is 1, or under 1e-34. */
#define SATURATED 80.0f
/* Adding 1.5 * 2^23 leaves the nearest whole number in the lowest bits. */
#define ROUNDER 0x1.8p23f

/* exp (-x) is the result over `below`. It is 2^n 2^f, with n whole. For |f| <= 1/2, 2^f is
 * (f^2 + a + b f) / (f^2 + a - b f) to within 5e-7 of itself. */
INLINE float16
decay (float16 x, float16 *below)
{
  const float a = 25.039107f, b = 8.677839f;
  float16 n = x * -M_LOG2E_F + ROUNDER, f = x * -M_LOG2E_F - (n - ROUNDER), even = f * f + a;

  *below = even - b * f;
  return as_float16 (as_uint16 (even + b * f) + (as_uint16 (n) << 23));
}

/* That quotient shares the sigmoid's own division. */
INLINE float16
sigmoid (float16 x)
{
  float16 below, above = decay (limit (x, -SATURATED, SATURATED), &below);

  return below / (below + above);
}

#define silu(x) (LARGER ((float16) -SATURATED, x) * sigmoid (x))

#define FUNCTION_CASE(NAME, op, a_name, a_default, b_name, b_default, formula) \
  case CVCL_NET_##NAME: \
    if (CVCL_NET_##NAME <= CVCL_NET_LAST_COMMON || CVCL_NET_RARE >> CVCL_NET_##NAME & 1) \
      return formula; \
    break;

INLINE float16
apply (CvclNetActivation activation, float16 x)
{
  float a = activation.a, b = activation.b;

  switch (activation.function) {
    CVCL_NET_FUNCTIONS (FUNCTION_CASE)
  }
  return x;
}

INLINE void
activate_as (CvclNetActivation activation, int16 applies, Line line, Target target)
{
  long block = 0, gap = target.pitch - line.n_blocks * CPU_LANES;

#pragma nounroll
  for (long left = line.n_pixels * line.n_blocks; left > 0; left -= ABREAST) {
    __global Loose *to[ABREAST];
    float16 y[ABREAST];

    foreach (i, ABREAST) {
      float16 x = *line.values++;
      bool ends_pixel = ++block == line.n_blocks;

      y[i] = applies ? apply (activation, x) : x;
      to[i] = i < left ? (__global Loose *) target.first : to[0];
      target.first += CPU_LANES + (ends_pixel ? gap : 0);
      block = ends_pixel ? 0 : block;
    }
    /* A branch would put the chains one after another, so those past the end are written over. */
    foreach (i, ABREAST)
      *to[ABREAST - 1 - i] = y[ABREAST - 1 - i];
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
