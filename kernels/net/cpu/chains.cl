/* Chains of layers on a CPU, with channels in the lanes. One kernel reads every chain from a table,
 * so that no model or size compiles anything of its own. A worker makes one tile at a time.
 *
 * CPU_ALL_FORMS is 0 for models that need only rings and direct layers, and CPU_HAS_DIRECT too for
 * those that need only rings. They then compile sooner. */

#include "kernels/net/cpu/product.h"
#include "kernels/net/cpu/rings.h"
#include "kernels/net/cpu/winograd.h"

INLINE void
make_tile (Tile *tile, int index)
{
  int form = tile->job->form;

  if (form == CPU_RINGS)
    make_ring_tile (tile, index);
  else if (CPU_HAS_DIRECT && form == CPU_DIRECT)
    make_direct_tile (tile, index);
  else if (CPU_ALL_FORMS && form < CPU_RINGS)
    make_product_tile (tile, index);
  else if (CPU_ALL_FORMS)
    make_winograd_tile (tile, index);
}

/* About half a millisecond. */
#define PATIENCE 10000

INLINE void
pause (void)
{
#ifdef __x86_64__
  __builtin_ia32_pause ();
#else
  for (volatile int i = 0; i < 30; i++)
    ;
#endif
}

/* On x86 a plain read is atomic, and leaves the cache line shared. */
INLINE uint
peek (__global volatile uint *count)
{
#ifdef __x86_64__
  return *count;
#else
  return atomic_or (count, 0);
#endif
}

/* Workers take the tiles in order, each once those that it reads are done. That saves waking the
 * driver's threads for every small layer. A worker that has waited too long leaves, holding no
 * tile, and the one that it waited for goes on: so nothing depends on workers running at the same
 * time. Grid: an item for each worker. `n_tiles` is for each item of the run. */
__kernel GROUP_SIZE (1, 1) void net_cpu_chains (__global const CpuJob *jobs, uint first_job,
    uint n_tiles, uint n_items, __global volatile CpuProgress *progress, uint launch,
    __global const float16 *weights, __global float16 *work, uint work_stride,
    __global uchar *scratch, ulong scratch_stride, __global const uchar *input, ulong input_stride,
    float scale)
{
  __global const CpuJob *job = jobs + first_job;
  uint next;
  Tile tile;

  progress += launch;
  tile.job = 0;
  tile.weights = weights;
  tile.own = work + get_global_id (0) * work_stride;
  for (int waited = 0; waited < PATIENCE && (next = peek (&progress->begun)) < n_tiles * n_items;) {
    while (next >= (job->first_tile + job->n_tiles) * n_items)
      job++;
    if (peek (&progress->done) < job->n_awaited * n_items) {
      pause ();
      waited++;
    } else if (atomic_cmpxchg (&progress->begun, next, next + 1) == next) {
      uint index = next - job->first_tile * n_items, item = index / job->n_tiles;
      __global uchar *own_scratch = scratch + item * scratch_stride;
      __global const uchar *origin = job->from_input ? input + item * input_stride : own_scratch;

      if (job != tile.job || own_scratch != (__global uchar *) tile.scratch)
        tile.packed = -1;
      tile.job = job;
      tile.scratch = (__global float *) own_scratch;
      tile.source = (Source){ job,
        origin + job->input.offset * (job->type == CVCL_NET_BYTE ? 1L : 4L), scale };
      mem_fence (CLK_GLOBAL_MEM_FENCE);
      make_tile (&tile, index % job->n_tiles);
      mem_fence (CLK_GLOBAL_MEM_FENCE);
      atomic_inc (&progress->done);
      waited = 0;
    }
  }
}
