/* Single layers on a GPU: those too wide for a chain's tile, and the ones between them. The host
 * defines CVCL_NET_HALVES, CVCL_NET_MMA and CVCL_NET_RARE as for chains.cl, and with tensor cores:
 *
 *   LOCAL_BYTES  the local memory for stages
 *   LOOSE        some job is loose
 *   WIDE         the program has the wide tile alone
 *   CVCL_SM90A   and multiplies it with Hopper's wgmma
 *
 * Grid: a work-group for each tile, job after job. With tensor cores there is one kernel, and a
 * launch is a relay. Otherwise there is a kernel for each tile, and a launch is within one level.
 */
#include "kernels/net/gpu/layer.h"
#include "kernels/net/gpu/sliding.h"
#if CVCL_NET_MMA
#include "kernels/net/gpu/product-mma.h"
#else
#include "kernels/net/gpu/product.h"
#endif

/* NVIDIA's compiler drops the host's limit on registers for a kernel that states its size. */
#if CVCL_NET_MMA && !WIDE
#define LAYER_GROUP_SIZE
#else
#define LAYER_GROUP_SIZE GROUP_SIZE (CVCL_LAYER_GROUP, 1)
#endif

#define LAYER_KERNEL(name) \
  __kernel LAYER_GROUP_SIZE void name (const __global uchar *restrict table, \
      const __global uint4 *restrict weights, const __global uint *input, __global uint *scratch, \
      __global uint *counters, CvclLayerLaunch launch)
#define TABLE(type, part) ((const __global type *) (table + launch.part))
#define MEMORY \
  .weights = weights, .input = input + (ulong) launch.first_item * launch.input_words, \
  .scratch = scratch + (ulong) launch.first_item * launch.scratch_words, .counters = counters, \
  .input_words = launch.input_words, .scratch_words = launch.scratch_words, \
  .n_levels = launch.n_levels, .scale = launch.scale

INLINE void
place_tile (Tile *t, uint number, uint n_items)
{
  uint turn = number - t->cut.first, down = turn / t->cut.columns;
  uint column = turn - down * t->cut.columns;

  t->first_row = down * t->cut.rows;
  t->end_row = min (t->first_row + t->cut.rows, n_items * t->job->pixels);
  t->group = t->cut.columns == t->cut.columns_in_group ? 0 : column / t->cut.columns_in_group;
  t->first_output = column - t->group * t->cut.columns_in_group; /* in tiles, so far */
}

#if CVCL_NET_MMA
/* With little local memory, shorter steps keep more on their way. */
#define CHUNKS(depth) ((depth) / (LOCAL_BYTES < 65536 && (depth) > 32 ? 16 : 8))
#define RUN_PRODUCT(rows, columns, depth, down, across, loose) \
  t.first_output *= columns; \
  product (&t, base, (Shape){ rows, columns, CHUNKS (depth), down, across, loose }, &sums)
#define CHUNKS_IF(name, rows, columns, depth, cycles, down, across) \
  t.cut.tile == CVCL_LAYER_##name ? CHUNKS (depth):
#define TILE_CASE(name, rows, columns, depth, cycles, down, across) \
  case CVCL_LAYER_##name: \
    RUN_PRODUCT (rows, columns, depth, down, across, false); \
    break;

INLINE uint
count_in_group (bool mine)
{
  uint count;

  __asm__ volatile("{ .reg .pred p; setp.ne.u32 p, %1, 0; bar.red.popc.u32 %0, 0, p; }"
                   : "=r"(count)
                   : "r"((uint) mine)
                   : "memory");
  return count;
}

LAYER_KERNEL (net_layers)
{
  __local uint4 stages[LOCAL_BYTES / 16] __attribute__ ((aligned (CVCL_SM90A ? 1024 : 128)));
  uint id = get_local_id (0), base = (uint) (size_t) stages;
  uint first = id < launch.n_jobs ? TABLE (uint, firsts)[id] : UINT_MAX;

  if (id == 0)
    stages->x = draw_ticket (counters, launch.n_levels);
  barrier (CLK_LOCAL_MEM_FENCE);

  uint number = stages->x, which = count_in_group (first <= number) - 1;
  Tile t = { MEMORY, .cut = TABLE (CvclLayerCut, cuts)[which] };
  Sums sums;
#if WIDE
  t.job = TABLE (CvclLayerJob, jobs) + which;
  place_tile (&t, number, launch.n_items);
  find_windows (&t, CVCL_SM90A ? 8 : 4);
  RUN_PRODUCT (128, 128, (CVCL_SM90A ? 64 : 32), CVCL_SM90A ? 4 : 2, CVCL_SM90A ? 1 : 2, false);
  finish_sums (&t, &sums);
#else
  __local CvclLayerJob job;

  if (id < sizeof job / 16)
    ((__local uint4 *) &job)[id] = TABLE (uint4, jobs)[which * (sizeof job / 16) + id];
  barrier (CLK_LOCAL_MEM_FENCE);
  t.job = &job;
  place_tile (&t, number, launch.n_items);
  if (t.cut.tile == CVCL_LAYER_sliding) {
    slide (&t);
  } else {
    find_windows (&t, CVCL_MMA_TILES (CHUNKS_IF) 4);
    switch (t.cut.tile) {
      CVCL_MMA_TILES (TILE_CASE)
      default:
#if LOOSE
        RUN_PRODUCT (64, 32, 32, 4, 1, true);
#else
        __builtin_unreachable ();
#endif
    }
    finish_sums (&t, &sums);
  }
#endif
  if (launch.n_levels > 1)
    report_output (&t);
}
#else
#define FIND_TILE(t) \
  uint which = launch.n_jobs - 1; \
  while (TABLE (uint, firsts)[which] > get_group_id (0)) \
    which--; \
  Tile t = { MEMORY, .job = TABLE (CvclLayerJob, jobs) + which, \
    .cut = TABLE (CvclLayerCut, cuts)[which] }; \
  place_tile (&t, get_group_id (0), launch.n_items)

#define PRODUCT_KERNEL(name, rows, columns, depth, cycles) \
  LAYER_KERNEL (net_product_##name) \
  { \
    __local float4 pixels[PIXEL_FLOATS (rows, depth) / 4], filters[depth * columns / 4]; \
    FIND_TILE (t); \
    t.first_output *= columns; \
    product (&t, (__local float *) pixels, filters, rows, columns, depth); \
  }

CVCL_PORTABLE_TILES (PRODUCT_KERNEL)

LAYER_KERNEL (net_sliding)
{
  FIND_TILE (t);
  slide (&t);
}
#endif
