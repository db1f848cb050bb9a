/* The convolutions on NVIDIA's tensor cores: 16-bit products, summed in 32 bits.
 *
 * One mma multiplies 16 pixels by two taps of eight channels each, for one chunk of the output.
 * Lane 4 g + t holds the weights of input channels 2 t and 2 t + 1 for output channel g, and
 * receives output channels 2 t and 2 t + 1 of pixels g and g + 8. */
#include "kernels/net/gpu-tile.h"

/* Lanes 0 to 15 name the first tap of each pixel, and lanes 16 to 31 the second. */
INLINE uint4
load_two_taps (const __local Chunk *chunk)
{
  uint x, y, z, w;

  __asm__ volatile("ldmatrix.sync.aligned.m8n8.x4.shared.b16 {%0, %1, %2, %3}, [%4];"
                   : "=r"(x), "=r"(y), "=r"(z), "=r"(w)
                   : "r"((uint) (size_t) chunk));
  return (uint4) (x, y, z, w);
}

INLINE float4
multiply (uint4 pixels, uint2 weights, float4 sums)
{
  float x = sums.x, y = sums.y, z = sums.z, w = sums.w;

  __asm__ volatile(
      "mma.sync.aligned.m16n8k16.row.col.f32.f16.f16.f32 "
      "{%0, %1, %2, %3}, {%4, %5, %6, %7}, {%8, %9}, {%0, %1, %2, %3};"
      : "+f"(x), "+f"(y), "+f"(z), "+f"(w)
      : "r"(pixels.x), "r"(pixels.y), "r"(pixels.z), "r"(pixels.w), "r"(weights.x), "r"(weights.y));
  return (float4) (x, y, z, w);
}

/* A record serves two chunks of the output: the bias for each t, and then for each two taps the
 * weights of each lane. A warp makes those chunks of 32 pixels at a time. */
INLINE void
dense_mma (CvclTileStage s, Place place, const __local ushort *taps, const __global uint4 *weights,
    __local Chunk *tile)
{
  enum {
    AT_ONCE = 4
  };
  int id = own_id (), lane = id & 31;
  int g = lane >> 2, t = lane & 3, steps = (s.n_taps + 1) >> 1;

  taps += s.first_tap + (lane >> 4);
  for (int turn = id >> 5; turn < (s.chunks + 1) >> 1 << s.sharing; turn += CVCL_TILE_WARPS) {
    int chunk = 2 * (turn >> s.sharing), own = place.slice * s.slice_chunks + chunk;
    const __global uint4 *record = weights + s.weights + (own >> 1) * s.record;
    float4 bias = as_float4 (record[t]);

    for (int first = 32 * (turn & ((1 << s.sharing) - 1)); first < s.pixels;
         first += 32 << s.sharing) {
      const __local Chunk *upper = tile + window_of (&s, first + (lane & 15));
      const __local Chunk *lower = tile + window_of (&s, first + (lane & 15) + 16);
      float8 sums[2] = { bias.xyxyzwzw, bias.xyxyzwzw };

      for (int k = 0; k < steps; k += AT_ONCE) {
        uint4 w[AT_ONCE];

#pragma unroll
        for (int i = 0; i < AT_ONCE; i++)
          w[i] = k + i < steps ? record[4 + 32 * (k + i) + lane] : 0;
#pragma unroll
        for (int i = 0; i < AT_ONCE; i++) {
          if (k + i >= steps)
            break;

          int tap = taps[2 * (k + i)];
          uint4 a = load_two_taps (upper + tap), b = load_two_taps (lower + tap);
          sums[0] = (float8) (multiply (a, w[i].lo, sums[0].lo), multiply (a, w[i].hi, sums[0].hi));
          sums[1] = (float8) (multiply (b, w[i].lo, sums[1].lo), multiply (b, w[i].hi, sums[1].hi));
        }
      }
#pragma unroll
      for (int i = 0; i < 2; i++) {
        int pixel = first + 16 * i + g;
        uint4 v = pack (finish (&s, sums[i], 8 * own + 2 * t, (int8) (0, 1, 0, 1, 8, 9, 8, 9)));
        __local uint *to = (__local uint *) (tile + s.to + pixel * s.pitch + chunk) + t;

        if (pixel < s.pixels)
          to[0] = v.x, to[4] = v.z;
        if (pixel + 8 < s.pixels)
          to[32 * s.pitch] = v.y, to[32 * s.pitch + 4] = v.w;
      }
    }
  }
}

/* The same product with diagonal weights. Seven eighths of it are zeros, yet it takes a fifth of
 * the instructions that converting and multiplying each value would.
 *
 * A record serves one chunk: eight taps for each channel, the ninth for each, and the bias. */
INLINE void
depthwise_mma (CvclTileStage s, Place place, const __local ushort *taps,
    const __global uint4 *weights, __local Chunk *tile)
{
  int id = own_id (), lane = id & 31;
  int g = lane >> 2, t = lane & 3, own_taps[4];
  uint diagonal = g >> 1 == t ? 1 << 16 * (g & 1) : 0;

  taps += s.first_tap;
#pragma unroll
  for (int k = 0; k < 4; k++)
    own_taps[k] = taps[2 * k + (lane >> 4)];
  int ninth_tap = taps[8];

  for (int turn = id >> 5; turn < s.chunks << s.sharing; turn += CVCL_TILE_WARPS) {
    int chunk = turn >> s.sharing, own = place.slice * s.slice_chunks + chunk;
    const __global uint4 *record = weights + s.weights + own * s.record;
    uint4 even = (record[g] & 0xffff) * diagonal, odd = (record[g] >> 16) * diagonal;
    uint ninth = ((const __global uint *) (record + 8))[g] * diagonal;
    uint2 w[4] = { (uint2) (even.x, odd.x), (uint2) (even.y, odd.y), (uint2) (even.z, odd.z),
      (uint2) (even.w, odd.w) };
    float2 bias = ((const __global float2 *) (record + 10))[t];

    for (int first = 32 * (turn & ((1 << s.sharing) - 1)); first < s.pixels;
         first += 32 << s.sharing) {
      const __local Chunk *upper = tile + chunk + window_of (&s, first + (lane & 15));
      const __local Chunk *lower = tile + chunk + window_of (&s, first + (lane & 15) + 16);
      /* One load has the ninth tap of both halves, and each product ignores the other's. */
      uint4 last = load_two_taps ((lane < 16 ? upper : lower) + ninth_tap);
      float8 sums = (float8) (multiply ((uint4) (last.lo, 0, 0), (uint2) (ninth, 0), bias.xyxy),
          multiply ((uint4) (last.hi, 0, 0), (uint2) (ninth, 0), bias.xyxy));

#pragma unroll
      for (int k = 0; k < 4; k++) {
        uint4 a = load_two_taps (upper + own_taps[k]), b = load_two_taps (lower + own_taps[k]);

        sums = (float8) (multiply (a, w[k], sums.lo), multiply (b, w[k], sums.hi));
      }

      uint4 v = pack (finish (&s, sums, 8 * own + 2 * t, (int8) (0, 1, 0, 1, 0, 1, 0, 1)));
      uint parts[4] = { v.x, v.y, v.z, v.w };
      __local uint *to = (__local uint *) (tile + s.to + (first + g) * s.pitch + chunk) + t;
#pragma unroll
      for (int i = 0; i < 4; i++)
        if (first + g + 8 * i < s.pixels)
          to[32 * i * s.pitch] = parts[i];
    }
  }
}
