/* Chains of layers on a GPU. One kernel interprets a table of jobs, so it is compiled once for all
 * models and sizes. The host defines:
 *
 *   CVCL_NET_HALVES  tiles are 16-bit floats
 *   CVCL_NET_MMA     convolutions use tensor cores (gpu-mma.h)
 *   CVCL_NET_RELAY   a launch may hold many levels (gpu-relay.h)
 *   TILE_BYTES       the local memory for tiles
 *
 * Grid: a work-group for each tile of each item, job after job. */
#include "kernels/net/gpu-memory.h"
#include "kernels/net/gpu-windows.h"
#if CVCL_NET_MMA
#include "kernels/net/gpu-mma.h"
#endif
#if CVCL_NET_RELAY
#include "kernels/net/gpu-relay.h"
#endif

INLINE void
run_stage (const __local CvclTileStage *s, Place place, const __local ushort *taps,
    const __global uint4 *weights, const __global uint *input, __global uint *scratch, float scale,
    __local Chunk *tile)
{
  switch (s->kind) {
    case CVCL_TILE_LOAD:
#if CVCL_NET_MMA
      if (s->in_chunks && s->type == CHUNK_TYPE) {
        copy_in (*s, place, scratch, tile);
        break;
      }
#endif
    case CVCL_TILE_ADD:
      load (*s, place, s->is_input ? input : scratch, scale, tile);
      break;
    case CVCL_TILE_LOAD_PAIRS:
      load_pairs (*s, place, input, scale, tile);
      break;
    case CVCL_TILE_STORE:
      if (s->in_chunks)
        store (*s, place, scratch, tile);
      else
        store_singly (*s, place, scratch, tile);
      break;
    case CVCL_TILE_EDGE:
      fill_edge (*s, place, tile);
      break;
#if CVCL_NET_MMA
    case CVCL_TILE_DEPTHWISE_MMA:
      depthwise_mma (*s, place, taps, weights, tile);
      break;
    case CVCL_TILE_DENSE:
      dense_mma (*s, place, taps, weights, tile);
      break;
#else
    case CVCL_TILE_DENSE:
      dense (*s, place, taps, weights, tile);
      break;
#endif
    case CVCL_TILE_DEPTHWISE:
      depthwise (*s, place, taps, weights, tile);
      break;
    case CVCL_TILE_POOL:
      pool (*s, taps, tile);
      break;
  }
}

/* `table` is the jobs, and from `index` on, the job of each tile. */
__kernel
GROUP_SIZE (CVCL_TILE_GROUP, 1) void net_chains (const __global uint4 *restrict table, uint index,
    uint first_tile, const __global uint4 *restrict weights, const __global uint *restrict input,
    uint input_words, float scale, __global uint *scratch, uint scratch_words, uint n_items,
    __global uint *counters, uint counter_words)
{
  __local Chunk tile[TILE_BYTES / sizeof (Chunk)];
  __local CvclTileJob job;
  __local Place shared_place;
  uint group = get_group_id (0), id = get_local_id (0);
  uint which = ((const __global ushort *) (table + index))[first_tile + group / n_items];

  if (id < sizeof job / 16)
    ((__local uint4 *) &job)[id] = table[which * (sizeof job / 16) + id];
  barrier (CLK_LOCAL_MEM_FENCE);

  uint turn = group - (job.first_tile - first_tile) * n_items;
  if (id == 0) {
    uint item = turn / job.n_tiles, spot = (turn - item * job.n_tiles) / job.slices;

    shared_place = (Place){ spot % job.columns, spot / job.columns, turn % job.slices, item };
#if CVCL_NET_RELAY
    await_level (&job, counters + item * counter_words);
  } else if (id >= 32 && job.n_tiles * n_items <= MAX_WAITING_GROUPS) {
    warm_weights (&job, turn % job.slices, weights, tile);
#endif
  }
  barrier (CLK_LOCAL_MEM_FENCE);

  for (int i = 0; i < job.n_stages; i++) {
    Place place = shared_place;

    run_stage (&job.stages[i], place, job.taps, weights, input + place.item * (size_t) input_words,
        scratch + place.item * (size_t) scratch_words, scale, tile);
    barrier (CLK_LOCAL_MEM_FENCE);
  }
#if CVCL_NET_RELAY
  if (own_id () == 0)
    report_tile (&job, counters + shared_place.item * counter_words);
#endif
}
