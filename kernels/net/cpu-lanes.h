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

typedef float16 Loose __attribute__ ((aligned (4)));
typedef uchar16 LooseBytes __attribute__ ((aligned (1)));

#define BLOCKS(channels) (((channels) + CPU_LANES - 1) / CPU_LANES)

/* Unlike max and min, these are one instruction. Where `b` is not a number, so is the result. */
#define LARGER(a, b) ((a) > (b) ? (a) : (b))
#define SMALLER(a, b) ((a) < (b) ? (a) : (b))

INLINE float16
limit (float16 x, float16 low, float16 high)
{
  x = LARGER (low, x);
  return SMALLER (high, x);
}

/* 1 + exp (-x), to 3e-7 of itself: a power of two times a polynomial of what is left over. */
INLINE float16
one_over_sigmoid (float16 x)
{
  const float rounder = 0x1.8p23f;
  float16 power = limit (x * -M_LOG2E_F, -125, 125);
  float16 whole = power + rounder;
  float16 f = power - (whole - rounder);
  float16 p = 1 +
      f *
          (0.69314686f +
              f * (0.24022238f + f * (0.05550893f + f * (0.0096716979f + f * 0.0013218672f))));

  return as_float16 (as_uint16 (p) + (as_uint16 (whole) << 23)) + 1;
}

INLINE float16
activated (CvclNetFunction function, float16 x, float a, float b)
{
  switch (function) {
    case CVCL_NET_CLAMP:
      return limit (x, a, b);
    case CVCL_NET_LEAKY:
      return x < 0 ? a * x : x;
    case CVCL_NET_SIGMOID:
      return 1 / one_over_sigmoid (x);
    case CVCL_NET_SILU:
      return x / one_over_sigmoid (x);
    case CVCL_NET_HARD_SIGMOID:
      return limit (a * x + b, 0, 1);
    default:
      return x * limit (a * x + b, 0, 1);
  }
}

/* Some channels of a run of pixels, in private memory. */
typedef struct {
  float16 *values;
  int n_pixels, pitch; /* vectors from one pixel to the next */
  int first_block, n_blocks;
} Span;

INLINE void
activate_as (CvclNetFunction function, const Span *span, __global const CpuFinish *finish)
{
  const int16 lanes = (int16) (0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15);
  float a = finish->activation.a, b = finish->activation.b;
  long pitch = span->pitch;

  for (int block = 0; block < span->n_blocks; block++) {
    int16 applies = lanes < finish->n_channels - (span->first_block + block) * CPU_LANES;
    float16 *value = span->values + block;

#pragma nounroll
    for (int left = span->n_pixels; left > 0; left--, value += pitch)
      *value = applies ? activated (function, *value, a, b) : *value;
  }
}

APART void
activate_any (const Span *span, __global const CpuFinish *finish)
{
#pragma unroll
  for (int function = CVCL_NET_CLAMP; function <= CVCL_NET_HARD_SWISH; function++)
    if (function == finish->activation.function)
      activate_as (function, span, finish);
}

INLINE void
activate (const Span *span, __global const CpuFinish *finish)
{
  if (finish->activation.function != CVCL_NET_IDENTITY)
    activate_any (span, finish);
}

/* OpenCL's own prefetch does nothing on PoCL. */
INLINE void
fetch_early (size_t address)
{
#if defined(__x86_64__) || defined(__aarch64__)
  __builtin_prefetch ((const void *) address, 0, 2);
#endif
}

/* Spares the read that a cache makes before each write. */
INLINE void
store_past_cache (float16 value, __global float16 *to)
{
#ifdef __x86_64__
  __builtin_nontemporal_store (value, to);
#else
  *to = value;
#endif
}

INLINE void
finish_stores (void)
{
#ifdef __x86_64__
  __builtin_ia32_sfence ();
#endif
}
