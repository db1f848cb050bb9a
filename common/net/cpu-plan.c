/* Chooses a job's tiles by a rough count of cycles. The choice never changes a result.
 *
 * Cutting across the picture makes the dense layers repeat the window's margin, and cutting between
 * channels makes each tile gather the same input. Wide tiles push the ring out of the first cache.
 * Too few tiles leave cores idle. */
#include "net/cpu.h"

#define GROUP_PIXELS 12
#define TILE_CYCLES 1500
#define CACHED_VECTORS 512

static gint
covered (CvclNetWindow window, gint outputs)
{
  return (outputs - 1) * window.stride + (window.size - 1) * window.dilation + 1;
}

/* In vectors: the window's rows, the one being begun, and the padding. */
static gint
ring_size (const CpuJob *job)
{
  return (covered (job->y, 1) + 2) * covered (job->x, job->tile_width) * job->tile_blocks;
}

static gdouble
tile_cycles (const CpuJob *job)
{
  gdouble blocks = job->tile_blocks, outputs = (gdouble) job->tile_height * job->tile_width;
  gint columns = MIN (covered (job->x, job->tile_width), job->ring_width);
  gint rows = MIN (covered (job->y, job->tile_height), job->ring_height);
  gdouble pixels = (gdouble) rows * MAX (columns, GROUP_PIXELS / 2) + GROUP_PIXELS / 2.0;
  gdouble gathered = job->before.depth ? job->before.depth : job->dense.depth;
  gdouble products = job->before.depth * CVCL_DIV_UP (job->dense.depth, CPU_LANES) +
      job->dense.depth * (job->tile_blocks % 2 ? blocks + 0.3 : blocks);
  gdouble per_vector = ring_size (job) > CACHED_VECTORS ? 8 : 4;

  return TILE_CYCLES + rows * 300 +
      pixels * (5 + gathered / 4 + products / 2 + blocks * per_vector) +
      outputs * blocks * (4 + job->y.size * job->x.size / 2.0) +
      /* the weights come from afar, once for each tile */
      products * 4;
}

/* The length of each of `parts` nearly equal parts, in whole units. */
static gint
part_of (gint whole, gint parts, gint unit)
{
  return CVCL_DIV_UP (whole, parts * unit) * unit;
}

static void
try_heights (CpuJob trial, guint n_cores, CpuJob *best, gdouble *least)
{
  gint n_blocks = CVCL_DIV_UP (trial.channels, CPU_LANES);

  for (gint bands = 1; bands <= MIN (trial.height, 4 * (gint) n_cores); bands += 1 + bands / 8) {
    trial.tile_height = part_of (trial.height, bands, trial.pool);
    trial.n_tiles = CVCL_DIV_UP (n_blocks, trial.tile_blocks) *
        CVCL_DIV_UP (trial.width, trial.tile_width) * CVCL_DIV_UP (trial.height, trial.tile_height);

    /* Cores are never quite in step, so a part of a tile is lost at the end. */
    guint rounds = CVCL_DIV_UP (trial.n_tiles, n_cores);
    gdouble cycles = tile_cycles (&trial) * (rounds + 0.2);
    if (cycles < *least) {
      *least = cycles;
      *best = trial;
    }
  }
}

void
cvcl_net_cpu_tile (CpuJob *job, guint n_cores)
{
  gint n_blocks = CVCL_DIV_UP (job->channels, CPU_LANES);
  gdouble least = G_MAXDOUBLE;
  CpuJob trial = *job;

  for (gint blocks = 1; blocks <= MIN (n_blocks, CPU_MAX_BLOCKS); blocks++) {
    if (blocks < n_blocks && blocks > 1 && blocks % 2)
      continue;
    trial.tile_blocks = blocks;
    for (gint strips = 1, tried = 0; tried < 8; strips += 1 + strips / 4) {
      trial.tile_width = part_of (job->width, strips, job->pool);
      if (trial.tile_width <= CPU_LINE / blocks && ring_size (&trial) <= CPU_RING) {
        try_heights (trial, n_cores, job, &least);
        tried++;
      }
      if (trial.tile_width == job->pool)
        break;
    }
  }
}
