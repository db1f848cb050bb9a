/* Chains of layers on a GPU. One kernel interprets a table of jobs, so it is compiled once for all
 * sizes and most models. The host defines:
 *
 *   CVCL_NET_HALVES  tiles are 16-bit floats
 *   CVCL_NET_MMA     convolutions use tensor cores (mma.h)
 *   CVCL_NET_RELAY   a launch may hold many levels (relay.h)
 *   CVCL_NET_RARE    the rare functions that the model has (elementwise.h)
 *   TILE_BYTES       the local memory for tiles
 *
 * Grid: a work-group for each turn, which is a tile of an item, job after job. */
#include "kernels/net/gpu/memory.h"
#include "kernels/net/gpu/windows.h"
#if CVCL_NET_MMA
#include "kernels/net/gpu/mma.h"
#endif
#if CVCL_NET_RELAY
#include "kernels/net/gpu/relay.h"
#endif

typedef struct {
  const __global uint *input;
  __global uint *scratch;
  uint input_words, scratch_words; /* of an item */
  float scale;
} Memory;

#define INPUT (memory.input + s->item * (ulong) memory.input_words)
#define SCRATCH (memory.scratch + s->item * (ulong) memory.scratch_words)

INLINE void
run_stage (const __local CvclTileStage *s, const __local ushort *taps,
    const __global uint4 *weights, Memory memory, __local Chunk *tile)
{
  int kind = s->kind;

#if CVCL_NET_MMA
  if (kind == CVCL_TILE_DENSE)
    dense (s, taps, weights);
  else if (kind == CVCL_TILE_DEPTHWISE_MMA)
    depthwise_mma (s, taps, weights);
#else
  if (kind == CVCL_TILE_DENSE)
    dense (*s, taps, weights, tile);
#endif
  else if (kind == CVCL_TILE_STORE && s->in_chunks)
    store (*s, SCRATCH, tile);
  else if (kind == CVCL_TILE_STORE)
    store_singly (*s, SCRATCH, tile);
  else if (kind == CVCL_TILE_LOAD_PAIRS)
    load_pairs (*s, INPUT, memory.scale, tile);
  else if (kind == CVCL_TILE_POOL)
    pool (*s, taps, tile);
  else if (kind == CVCL_TILE_EDGE)
    fill_edge (*s, tile);
  else if (kind == CVCL_TILE_DEPTHWISE)
    depthwise (*s, taps, weights, tile);
  else
    load (*s, s->is_input ? INPUT : SCRATCH, memory.scale, tile);
}

#if CVCL_PTX >= 80
/* An acquire has just emptied the compute unit's cache, and each stage would wait for its weights
 * in turn. A copy that nobody reads or waits for brings them there. */
INLINE void
fetch_weights (const __local CvclTileJob *job, const __global uint4 *weights)
{
  const __local CvclTileSpan *span = job->spans;
  uint sink = (uint) (size_t) (job->sink + own_id () % 32);

#pragma unroll 1
  for (; span->length; span++)
#pragma unroll 1
    for (uint i = 2 * own_id (); i < span->length; i += 2 * CVCL_TILE_GROUP)
      __asm__ volatile("cp.async.ca.shared.global [%0], [%1], 4;"
                       :
                       : "r"(sink), "l"(weights + (span->start + job->slice * span->step + i)));
}
#endif

/* NVIDIA's assembler must be able to see that all work-items go through these stages together, or
 * each is 2% slower. It cannot if the first is run apart from the loop. */
INLINE void
run_stages (const __local CvclTileJob *job, const __global uint4 *weights, Memory memory,
    __local Chunk *tile)
{
  const __local CvclTileStage *s = job->stages, *end = s + job->n_stages;

#if CVCL_PTX >= 80
  if (is_copied (s))
    start_copying (*s, SCRATCH, tile);
  fetch_weights (job, weights);
#endif
  do {
#if CVCL_PTX >= 80
    if (is_copied (s))
      await_copies ();
    else
#endif
      run_stage (s, job->taps, weights, memory, tile);
    barrier (CLK_LOCAL_MEM_FENCE);
  } while (++s < end);
#if CVCL_PTX >= 80
  /* No copy may land in the local memory of a later group. */
  __asm__ volatile("cp.async.wait_all;" ::: "memory");
#endif
}

/* Makes a stage that of the job's tile number `turn`, counted through all the items. */
INLINE void
adapt_stage (
    __local CvclTileStage *s, const __local CvclTileJob *job, uint turn, __local Chunk *tile)
{
  uint spot = turn % job->n_tiles / job->slices;

  s->item = turn / job->n_tiles;
  s->first_chunk = turn % job->slices * s->step_chunks;
  s->left += spot % job->columns * s->step_x;
  s->top += spot / job->columns * s->step_y;
  s->clears &= s->left < 0 || s->top < 0 || s->left + s->width > s->map_width ||
      s->top + quotient (s->pixels, s->by_width) > s->map_height;
#if CVCL_NET_MMA
  if (s->kind == CVCL_TILE_DENSE || s->kind == CVCL_TILE_DEPTHWISE_MMA) {
    s->from += (uint) (size_t) tile / sizeof (Chunk);
    s->to += (uint) (size_t) tile / sizeof (Chunk);
  }
#endif
}

/* `table` is the jobs, and from `index` on, the job of each tile. */
INLINE uint
find_job (const __global uint4 *table, uint index, uint tile)
{
  return ((const __global ushort *) (table + index))[tile];
}

/* Ends in a barrier. */
INLINE void
load_job (__local CvclTileJob *job, const __global uint4 *table, uint which)
{
  for (uint i = own_id (); i < sizeof *job / 16; i += CVCL_TILE_GROUP)
    ((__local uint4 *) job)[i] = table[which * (sizeof *job / 16) + i];
  barrier (CLK_LOCAL_MEM_FENCE);
}

/* In the last two warps, which have least to do with loading a job. */
#define DRAWER (CVCL_TILE_GROUP - 1)
#define REPORTER (CVCL_TILE_GROUP - 33)

/* `by_items` is (2^32 - 1) / n_items, for a quotient that is quick, and never too large. */
__kernel
GROUP_SIZE (CVCL_TILE_GROUP, 1) void net_chains (const __global uint4 *restrict table, uint index,
    uint first_tile, const __global uint4 *restrict weights, const __global uint *input,
    uint input_words, float scale, __global uint *scratch, uint scratch_words, uint n_items,
    uint by_items, __global uint *counters, uint n_levels)
{
  __local Chunk tile[TILE_BYTES / sizeof (Chunk)];
  __local CvclTileJob job;
  const Memory memory = { input, scratch, input_words, scratch_words, scale };

#define TURN(number) ((number) - (job.first_tile - first_tile) * n_items)
#if CVCL_NET_RELAY
  /* While a ticket is on its way, a group loads the job that it will most likely name. */
  uint which = find_job (table, index, first_tile + mul_hi ((uint) get_group_id (0) + 1, by_items));
  __local uint ticket;

  if (own_id () == DRAWER)
    ticket = draw_ticket (counters, n_levels);
  load_job (&job, table, which);
  if (TURN (ticket) >= job.n_tiles * n_items) {
    which = find_job (table, index, first_tile + ticket / n_items);
    barrier (CLK_LOCAL_MEM_FENCE);
    load_job (&job, table, which);
  }
  if (own_id () == REPORTER)
    await_level (
        counters_of (counters, n_levels, TURN (ticket) / job.n_tiles), job.level, job.tiles_before);
#else
  const uint ticket = get_group_id (0);

  load_job (&job, table, find_job (table, index, first_tile + ticket / n_items));
#endif
  if (own_id () < job.n_stages)
    adapt_stage (&job.stages[own_id ()], &job, TURN (ticket), tile);
  if (own_id () == 32)
    job.slice = TURN (ticket) % job.slices;
  barrier (CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE);

  run_stages (&job, weights, memory, tile);
#if CVCL_NET_RELAY
  if (own_id () == REPORTER)
    report_work (counters_of (counters, n_levels, job.stages->item), job.level, 1, job.last_tiles);
#endif
}
