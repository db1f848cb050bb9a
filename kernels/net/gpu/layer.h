/* Finding a layer's input, and finishing its output. */
#include "kernels/net/gpu/chunk.h"
#include "kernels/net/gpu/layer-types.h"
#if CVCL_NET_MMA
#include "kernels/net/gpu/relay.h"
#endif

#if CVCL_NET_MMA && !WIDE
typedef const __local CvclLayerJob Job;
#else
typedef const __global CvclLayerJob Job;
#endif

/* Tensors are addressed in units of 16 bytes, which reach across 32 items of any size. */
#define CHUNK_UNITS ((int) sizeof (Chunk) / 16)
#define UNITS(elements) ((int) (elements) >> (CVCL_NET_HALVES ? 3 : 2))

#ifndef CVCL_SM90A
#define CVCL_SM90A 0
#endif

/* The rows of pixels that a work-item copies for the tensor cores. */
#define MAX_WINDOWS (CVCL_SM90A ? 8 : 4)

/* A work-group's tile, and the memory that it works on. */
typedef struct {
  Job *job;
  CvclLayerCut cut;
  uint first_row, end_row; /* the end is the job's, for the last tile */
  int group, first_output; /* within the group */
  const __global uint4 *weights;
  const __global uint *input;
  __global uint *scratch, *counters;
  uint input_words, scratch_words, n_levels;
  float scale;
#if CVCL_NET_MMA
  uint2 windows[MAX_WINDOWS]; /* of a product, as find_window() gives them */
#endif
} Tile;

INLINE uint
divide (uint n, CvclDivider d)
{
  return (ulong) n * d.by >> d.shift;
}

typedef struct {
  uint item;
  int x, y;
} Spot;

INLINE Spot
find_spot (Job *job, uint row)
{
  uint item = divide (row, job->by_pixels), pixel = row - item * job->pixels;
  uint y = divide (pixel, job->by_width);

  return (Spot){ item, pixel - y * job->width, y };
}

/* A bit for each tap along one axis that lies in the map. */
INLINE uint
taps_inside (int start, int side, int dilation, CvclDivider by_dilation)
{
  uint first = divide (max (-start, 0) + dilation - 1, by_dilation);
  uint end = divide (max (side - start, 0) + dilation - 1, by_dilation);

  return ((1u << min (end, 15u)) - 1) & ~0u << min (first, 15u);
}

/* The unit where a row's window starts, and its taps in the map: rows of taps from bit 0, columns
 * from bit 16. A tap's offset and bits are added to and tested against these. */
INLINE uint2
find_window (const Tile *t, uint row)
{
  Job *job = t->job;
  int offset = job->in.offset + t->group * job->inputs;
  uint item = divide (row, job->by_pixels), inside = 0x10001;

  if (job->pointwise) {
    offset += (row - item * job->pixels) * job->in.stride_x;
  } else {
    Spot at = find_spot (job, row);
    int x = (at.x * job->x.stride >> job->repeat_x) - job->x.pad;
    int y = (at.y * job->y.stride >> job->repeat_y) - job->y.pad;

    offset += x * job->in.stride_x + y * job->in.stride_y;
    inside = taps_inside (y, job->in_height, job->y.dilation, job->by_dilation_y) |
        taps_inside (x, job->in_width, job->x.dilation, job->by_dilation_x) << 16;
  }
  return (uint2) (item * (t->scratch_words / 4) + UNITS (offset), row < t->end_row ? inside : 0);
}

/* Past the depth, no window has the bits. */
INLINE uint2
find_tap (const CvclLayerTaps *taps, int chunk)
{
  int tap = divide (chunk, taps->by_chunks), row = tap * taps->by_size >> 16;

  return (uint2) (chunk * CHUNK_UNITS + tap * taps->next_tap + row * taps->next_row,
      chunk < taps->depth ? 1 << row | 0x10000 << (tap - row * taps->size) : 0x8000);
}

INLINE bool
has_tap (uint2 window, uint2 tap)
{
  return (window.y & tap.y) == tap.y;
}

INLINE const __global uint4 *
tap_address (const Tile *t, uint2 window, uint2 tap)
{
  return (const __global uint4 *) t->scratch + (window.x + tap.x);
}

/* The same chunk of a loose job, whose input has any type, strides and number of channels. */
INLINE Chunk
gather_tap (const Tile *t, uint row, int chunk)
{
  Job *job = t->job;
  Spot at = find_spot (job, row);
  int tap = divide (chunk, job->taps.by_chunks), channel = 8 * (chunk - tap * job->taps.chunks);
  int x = at.x * job->x.stride - job->x.pad + tap % job->x.size * job->x.dilation;
  int y = at.y * job->y.stride - job->y.pad + tap / job->x.size * job->y.dilation;
  bool inside = row < t->end_row && chunk < job->taps.depth && (uint) x < job->in_width &&
      (uint) y < job->in_height;

  return pack (gather_values (job->reads_input ? t->input + (ulong) at.item * t->input_words
                                               : t->scratch + (ulong) at.item * t->scratch_words,
      job->in.type,
      job->in.offset + x * job->in.stride_x + y * job->in.stride_y +
          (t->group * job->inputs + channel) * job->in.stride_c,
      job->in.stride_c, inside ? job->inputs - channel : 0, t->scale));
}

INLINE int
element_at (CvclLayerView view, Spot at, int channel)
{
  return view.offset + at.x * view.stride_x + at.y * view.stride_y + channel * view.stride_c;
}

/* Activates, adds to and stores the chunk that starts at `output` of the tile's group. */
INLINE void
finish_chunk (const Tile *t, uint row, int output, float8 v)
{
  Job *job = t->job;
  int count = job->outputs - output, channel = t->group * job->outputs + output;

  if (row >= t->end_row || count <= 0)
    return;

  Spot spot = find_spot (job, row);
  __global uint *memory = t->scratch + (ulong) spot.item * t->scratch_words;
  v = (int8) (0, 1, 2, 3, 4, 5, 6, 7) < job->n_activated - channel ? activate (job->activation, v)
                                                                   : v;
  if (job->adds) {
    int at = element_at (job->add, spot, channel);

    v += job->add.aligned && job->add.type == CHUNK_TYPE && count >= 8
        ? unpack (load_chunk ((const __global uint4 *) memory + UNITS (at)))
        : gather_values (memory, job->add.type, at, job->add.stride_c, count, 0);
    v = activate (job->after_sum, v);
  }

  int at = element_at (job->out, spot, channel);
  if (!job->out.aligned || count < 8) {
#pragma unroll 1
    for (int i = 0; i < min (count, 8); i++, v = v.s12345670)
      store_value (memory, job->out.type, at + i, v.s0);
#if CVCL_NET_HALVES
  } else if (job->out.type == CVCL_NET_HALF) {
    ((__global Chunk *) memory)[at >> 3] = pack (v);
#endif
  } else {
    ((__global float4 *) memory)[at >> 2] = v.lo;
    ((__global float4 *) memory)[(at >> 2) + 1] = v.hi;
  }
}

/* In a relay, a work-item looks after each of the items that have rows in the tile. */
INLINE void
await_input (const Tile *t)
{
#if CVCL_NET_MMA
  uint item = divide (t->first_row, t->job->by_pixels) + get_local_id (0);

  if (item * t->job->pixels < t->end_row && get_local_id (0) < 32)
    await_level (counters_of (t->counters, t->n_levels, item), t->cut.level, t->cut.work_before);
  barrier (CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE);
#endif
}

#if CVCL_NET_MMA
INLINE void
report_output (const Tile *t)
{
  uint item = divide (t->first_row, t->job->by_pixels) + get_local_id (0);
  uint start = item * t->job->pixels;

  barrier (CLK_GLOBAL_MEM_FENCE);
  if (start < t->end_row && get_local_id (0) < 32)
    report_work (counters_of (t->counters, t->n_levels, item), t->cut.level,
        min (start + t->job->pixels, t->end_row) - max (start, t->first_row), t->cut.last_work);
}
#endif
