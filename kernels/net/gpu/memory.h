/* The stages that move a tile between global and local memory. */
#include "kernels/net/gpu/tile.h"

/* In a relay, other work-groups of this launch wrote the tensor, so reads must pass by the
 * multiprocessor's own cache. */
#if CVCL_NET_RELAY
#define SHARED_TENSOR volatile __global
#else
#define SHARED_TENSOR __global
#endif

INLINE int
element_of (const CvclTileStage *s, int2 at, int chunk)
{
  return s->offset + (at.x >> s->repeat_x) * s->stride_x + (at.y >> s->repeat_y) * s->stride_y +
      8 * chunk * s->stride_c;
}

INLINE Chunk
read_chunk (const __global uint *memory, int element)
{
#if CVCL_NET_RELAY
  const __global uint4 *from = (const __global uint4 *) memory + element / 8u * sizeof (Chunk) / 16;
  uint4 words[sizeof (Chunk) / 16];

#pragma unroll
  for (int i = 0; i < sizeof (Chunk) / 16; i++) {
    uint x, y, z, w;

    __asm__ volatile("ld.global.cg.v4.u32 {%0, %1, %2, %3}, [%4];"
                     : "=r"(x), "=r"(y), "=r"(z), "=r"(w)
                     : "l"(from + i));
    words[i] = (uint4) (x, y, z, w);
  }
#if CVCL_NET_HALVES
  return words[0];
#else
  return as_float8 ((uint8) (words[0], words[1]));
#endif
#else
  return ((const __global Chunk *) memory)[element / 8u];
#endif
}

/* Channels past the tensor's last are 0. */
INLINE float8
gather_chunk (
    const CvclTileStage *s, const __global uint *memory, int element, int chunk, float scale)
{
  float v[8];

#pragma unroll
  for (int i = 0; i < 8; i++, element += s->stride_c) {
    if (8 * chunk + i >= s->channels) {
      v[i] = 0;
    } else if (s->type == CVCL_NET_FLOAT) {
      v[i] = ((const SHARED_TENSOR float *) memory)[element];
    } else if (s->type == CVCL_NET_HALF) {
      ushort bits = ((const SHARED_TENSOR ushort *) memory)[element];

      v[i] = vload_half (0, (const half *) &bits);
    } else {
      v[i] = ((const __global uchar *) memory)[element] * scale;
    }
  }
  return (float8) (v[0], v[1], v[2], v[3], v[4], v[5], v[6], v[7]);
}

#if CVCL_PTX >= 80
/* Only a job's first stage loads. */
INLINE bool
is_copied (const __local CvclTileStage *s)
{
  return s->kind == CVCL_TILE_LOAD && s->in_chunks && s->type == CHUNK_TYPE;
}

/* All of a work-item's copies are in flight at once. */
INLINE void
start_copying (CvclTileStage s, const __global uint *memory, __local Chunk *tile)
{
  FOR_EACH_CHUNK (s, pixel, chunk)
  {
    int2 at = in_map (&s, pixel);
    bool inside = is_inside (&s, at);
    uint element = inside ? element_of (&s, at, s.first_chunk + chunk) : 0;

    UNROLL (part, sizeof (Chunk) / 16)
      __asm__ volatile(
          "cp.async.cg.shared.global [%0], [%1], 16, %2;"
          :
          : "r"((uint) (size_t) (tile + s.to + pixel * s.pitch + chunk) + 16 * part),
          "l"((const __global char *) memory + element * (sizeof (Chunk) / 8) + 16 * part),
          "r"(inside ? 16 : 0));
  }
  __asm__ volatile("cp.async.commit_group;" ::: "memory");
}

/* Only those: any that the work-item has begun since may go on. */
INLINE void
await_copies (void)
{
  __asm__ volatile("cp.async.wait_group 0;" ::: "memory");
}
#endif

/* Loads the tile, with zeros outside the map, or adds to it, or only activates it. */
INLINE void
load (CvclTileStage s, const __global uint *memory, float scale, __local Chunk *tile)
{
  FOR_EACH_CHUNK (s, pixel, chunk)
  {
    __local Chunk *to = tile + s.to + pixel * s.pitch + chunk;
    int2 at = in_map (&s, pixel);
    int own = s.first_chunk + chunk, element = element_of (&s, at, own);
    float8 v = 0;

    if (s.kind != CVCL_TILE_ACTIVATE && is_inside (&s, at))
      v = s.in_chunks && s.type == CHUNK_TYPE ? unpack (read_chunk (memory, element))
                                              : gather_chunk (&s, memory, element, own, scale);
    *to = s.kind == CVCL_TILE_LOAD ? pack (v) : finish (&s, v + unpack (*to), own);
  }
}

/* The map's width counts pixels, and all else pairs. */
INLINE void
load_pairs (CvclTileStage s, const __global uint *memory, float scale, __local Chunk *tile)
{
  enum {
    AT_ONCE = 4
  };

  for (int first = own_id (); first < s.pixels; first += AT_ONCE * CVCL_TILE_GROUP) {
    uint2 pairs[AT_ONCE];

#pragma unroll
    for (int i = 0; i < AT_ONCE; i++) {
      int pixel = first + i * CVCL_TILE_GROUP;
      int2 at = in_map (&s, pixel) * (int2) (2, 1);
      const __global uint *from = memory + ((s.offset + at.y * s.stride_y) / 4u + at.x);
      bool inside = pixel < s.pixels && is_inside (&s, at);

      pairs[i] = (uint2) (inside ? from[0] : 0, inside && at.x + 1 < s.map_width ? from[1] : 0);
    }
#pragma unroll
    for (int i = 0; i < AT_ONCE; i++)
      if (first + i * CVCL_TILE_GROUP < s.pixels)
        tile[s.to + first + i * CVCL_TILE_GROUP] =
            pack (convert_float8 (as_uchar8 (pairs[i])) * scale);
  }
}

INLINE void
store (CvclTileStage s, __global uint *memory, const __local Chunk *tile)
{
  FOR_EACH_CHUNK (s, pixel, chunk)
  {
    int2 at = in_map (&s, pixel);
    int own = s.first_chunk + chunk;
    uint element = s.offset + at.x * s.stride_x + at.y * s.stride_y + 8 * own;
    Chunk value = tile[s.to + pixel * s.pitch + chunk];

    if (!is_inside (&s, at))
      continue;
    if (s.type == CHUNK_TYPE)
      ((__global Chunk *) memory)[element / 8] = value;
    else
      ((__global float8 *) memory)[element / 8] = unpack (value);
  }
}

/* For a tensor whose chunks are not whole or not aligned: a work-item takes one channel. */
INLINE void
store_singly (CvclTileStage s, __global uint *memory, const __local Chunk *tile)
{
#pragma unroll 1
  for (int i = own_id (); i < 8 * s.pixels * s.chunks; i += CVCL_TILE_GROUP) {
    int pixel = quotient (i >> 3, s.by_chunks), channel = i - 8 * pixel * s.chunks;
    int2 at = in_map (&s, pixel);
    int own = 8 * s.first_chunk + channel;
    int element = s.offset + at.x * s.stride_x + at.y * s.stride_y + own;
    const __local Chunk *from = tile + s.to + pixel * s.pitch;

    if (!is_inside (&s, at) || own >= s.channels)
      continue;
#if CVCL_NET_HALVES
    if (s.type == CVCL_NET_HALF)
      ((__global ushort *) memory)[element] = ((const __local ushort *) from)[channel];
    else
      ((__global float *) memory)[element] = vload_half (channel, (const __local half *) from);
#else
    ((__global float *) memory)[element] = ((const __local float *) from)[channel];
#endif
  }
}

INLINE void
fill_edge (CvclTileStage s, __local Chunk *tile)
{
  if (!s.clears)
    return;
#pragma unroll 1
  for (int pixel = own_id (); pixel < s.pixels; pixel += CVCL_TILE_GROUP)
    if (!is_inside (&s, in_map (&s, pixel)))
#pragma unroll 1
      for (int chunk = 0; chunk < s.chunks; chunk++)
        tile[s.to + pixel * s.pitch + chunk] = CHUNK_OF_WORDS (s.least);
}
