/* Decides how each step runs on a GPU, and with which tiles.
 *
 * A chain keeps all of a tile's channels in local memory, and saves trips to global memory. That
 * suits thin layers. A product streams its channels, and suits wide ones. Each change of way costs
 * a launch, so a light network stays with chains, and a heavy one leaves them after its first
 * layers.
 *
 * The way fixes the order of every sum, so it never depends on the number of items. Tiles may. */
#include "net/gpu/gpu.h"

#include <math.h>

/* In weights: a layer that makes its network heavy, and one that no chain runs well. */
#define HEAVY_WINDOW (9 * 32 * 32)
#define HEAVY_LAYER 160000
/* In a heavy network, chains keep the layers of up to these weights or channels on large maps. */
#define THIN_WEIGHTS(gpu) ((gpu)->mma ? 9 * 16 * 32 : 9 * 16 * 8)
#define THIN_CHANNELS 64
#define LARGE_MAP 10000

/* Cycles of a compute unit: to start a tile, and to change between the wide program and the other.
 */
#define TILE_CYCLES 400
#define LAUNCH_CYCLES 12500

typedef struct {
  CvclLayerTile tile;
  gint rows, columns, depth, cycles;
} Tile;

#define PORTABLE_ROW(name, ...) { CVCL_LAYER_##name, __VA_ARGS__ },
#define MMA_ROW(name, rows, columns, depth, cycles, ...) \
  PORTABLE_ROW (name, rows, columns, depth, cycles)

static gboolean
is_product (const CvclNetLayer *layer)
{
  return layer->kind == CVCL_NET_DENSE || layer->kind == CVCL_NET_GROUPED;
}

void
cvcl_net_gpu_survey (CvclNetBackend *backend, const CvclNetGraph *graph)
{
  gdouble work[2] = { 0, 0 };

  for (guint i = 0; i < graph->steps->len; i++) {
    const CvclNetStep *step = graph->steps->pdata[i];

    if (!step || step->kind != CVCL_NET_CHAIN || !is_product (step->layers))
      continue;

    const CvclNetLayer *layer = step->layers;
    gsize weights = cvcl_net_layer_n_weights (layer);
    gboolean heavy = weights >= (layer->x.size * layer->y.size > 1 ? HEAVY_WINDOW : HEAVY_LAYER);
    work[heavy] += (gdouble) weights * layer->out.height * layer->out.width;
  }
  ((CvclNetGpu *) backend)->heavy = 3 * work[TRUE] > work[FALSE];
}

static gboolean
is_thin (const CvclNetGpu *gpu, const CvclNetLayer *layer, gboolean follows)
{
  if (layer->in.channels <= 4)
    return TRUE;
  if (layer->in.height * layer->in.width < LARGE_MAP && !follows)
    return FALSE;
  return is_product (layer) ? cvcl_net_layer_n_weights (layer) <= THIN_WEIGHTS (gpu)
                            : layer->in.channels <= THIN_CHANNELS;
}

static gboolean
suits_fusing (const CvclNetGpu *gpu, const CvclNetStep *chain)
{
  for (guint i = 0; i < chain->n_layers; i++)
    if (gpu->heavy ? !is_thin (gpu, &chain->layers[i], i > 0)
                   : cvcl_net_layer_n_weights (&chain->layers[i]) >= HEAVY_LAYER)
      return FALSE;
  return cvcl_net_gpu_can_fuse (gpu, chain);
}

/* One layer, and perhaps a sum. */
static gboolean
is_single (const CvclNetStep *chain)
{
  return chain->n_layers == 1 ||
      (chain->n_layers == 2 && chain->layers[0].kind != CVCL_NET_ADD &&
          chain->layers[1].kind == CVCL_NET_ADD);
}

/* Alignment is not known yet. A product runs without it, and any other layer then needs a chain. */
gboolean
cvcl_net_gpu_takes (const CvclNetBackend *backend, const CvclNetStep *step)
{
  const CvclNetGpu *gpu = (const CvclNetGpu *) backend;

  if (step->kind == CVCL_NET_ATTENTION)
    return MAX (step->other.dims[3], step->third.dims[3]) <= CVCL_ATTENTION_MAX_DEPTH;
  if (step->kind != CVCL_NET_CHAIN)
    return FALSE;
  if (!is_single (step))
    return suits_fusing (gpu, step);
  return (is_product (step->layers) &&
             step->layers->out.height * step->layers->out.width <= CVCL_LAYER_MAX_PIXELS) ||
      cvcl_net_gpu_can_fuse (gpu, step);
}

const CvclNetWay *
cvcl_net_gpu_choose_way (const CvclNetGpu *gpu, const CvclNetStep *step)
{
  if (step->kind == CVCL_NET_ATTENTION)
    return &cvcl_net_gpu_attention;
  if (!is_single (step) || suits_fusing (gpu, step) ||
      step->layers->out.height * step->layers->out.width > CVCL_LAYER_MAX_PIXELS)
    return &cvcl_net_gpu_fused;
  if (!cvcl_net_gpu_describe_layer (gpu, step).loose)
    return &cvcl_net_gpu_layers;

  /* A loose product gathers each value once for each tap, and a chain only once. */
  gboolean wide = is_product (step->layers) &&
      cvcl_net_layer_n_weights (step->layers) >= HEAVY_LAYER && step->layers->in.channels > 4;
  return !wide && cvcl_net_gpu_can_fuse (gpu, step) ? &cvcl_net_gpu_fused : &cvcl_net_gpu_layers;
}

static CvclLayerCut
cut_by (const CvclLayerJob *job, const Tile *tile)
{
  gint columns = CVCL_DIV_UP (job->outputs, tile->columns);

  return (CvclLayerCut){ .tile = tile->tile,
    .rows = tile->rows,
    .columns = columns * job->groups,
    .columns_in_group = columns };
}

/* Large tiles do most for what they load, but a small map needs small ones to fill the device. */
static gdouble
product_cycles (const CvclNetGpu *gpu, const CvclLayerJob *job, guint n_items, const Tile *tile)
{
  gint64 down = CVCL_DIV_UP ((gint64) job->pixels * n_items, tile->rows);
  gdouble turns = (gdouble) down * cut_by (job, tile).columns / gpu->compute_units;
  gint sixteens = CVCL_DIV_UP (8 * job->taps.depth, tile->depth) * tile->depth / 16;
  gdouble cycles =
      TILE_CYCLES + (gdouble) sixteens * tile->cycles + tile->rows * tile->columns / 8.0;

  /* One group alone cannot keep its compute unit busy, unless its stages are many. */
  if (tile->tile == CVCL_LAYER_wide)
    return cycles * MAX (ceil (turns), 1.3);
  return cycles * (ceil (turns) + (gpu->mma ? 0 : 0.2));
}

/* A work-item has at least one turn, and more once every compute unit has several tiles. */
static CvclLayerCut
cut_sliding (const CvclNetGpu *gpu, const CvclLayerJob *job, guint n_items)
{
  gint rows = job->runs ? CVCL_LAYER_RUN : 2;
  gint64 shares = (gint64) job->pixels * n_items / rows * job->taps.chunks;
  gint turns = (gint) CLAMP (shares / CVCL_LAYER_GROUP / (8 * gpu->compute_units), 1, 4) *
      (job->kind == CVCL_LAYER_COPY && !job->adds ? 4 : 1);

  return cut_by (job,
      &(Tile){ CVCL_LAYER_sliding, rows * MAX (turns * CVCL_LAYER_GROUP / job->taps.chunks, 1),
          job->outputs, 0, 0 });
}

typedef struct {
  CvclLayerCut cut;
  gdouble cycles;
} Choice;

/* Among the tiles of one program. Only a comparison with the wide tile needs the cycles. */
static Choice
choose_cut (const CvclNetGpu *gpu, const CvclLayerJob *job, guint n_items, gboolean wide)
{
  static const Tile portable[] = { CVCL_PORTABLE_TILES (PORTABLE_ROW) };
  static const Tile mma[] = { CVCL_MMA_TILES (MMA_ROW) };
  static const Tile loose = { CVCL_LAYER_loose, 64, 32, 32, 0 };
  const Tile widest = { CVCL_LAYER_wide, CVCL_LAYER_WIDEST, CVCL_LAYER_WIDEST,
    gpu->hopper ? 64 : 32, gpu->hopper ? 265 : 366 };
  const Tile *tiles = wide ? &widest : gpu->mma ? mma : portable, *best = tiles;
  gsize n_tiles = wide ? 1 : gpu->mma ? G_N_ELEMENTS (mma) : G_N_ELEMENTS (portable);

  if (wide && (!gpu->mma || job->loose || job->kind != CVCL_LAYER_PRODUCT))
    return (Choice){ .cycles = INFINITY };
  if (job->kind != CVCL_LAYER_PRODUCT)
    return (Choice){ cut_sliding (gpu, job, n_items), 0 };
  if (gpu->mma && job->loose)
    return (Choice){ cut_by (job, &loose), 0 };
  for (const Tile *tile = tiles + 1; tile < tiles + n_tiles; tile++)
    if (product_cycles (gpu, job, n_items, tile) < product_cycles (gpu, job, n_items, best))
      best = tile;
  return (Choice){ cut_by (job, best), product_cycles (gpu, job, n_items, best) };
}

/* The shortest path through the jobs, on which each change of program costs a launch. */
void
cvcl_net_gpu_choose_cuts (
    const CvclNetGpu *gpu, const CvclLayerJob *jobs, guint n, guint n_items, CvclLayerCut *cuts)
{
  g_autofree gboolean *changes = g_new (gboolean, 2 * (gsize) n);
  gdouble totals[2] = { 0, 0 };

  for (gsize i = 0; i < n; i++) {
    const gdouble before[2] = { totals[FALSE], totals[TRUE] };

    for (gboolean wide = FALSE; wide <= TRUE; wide++) {
      changes[2 * i + wide] = before[!wide] + LAUNCH_CYCLES < before[wide];
      totals[wide] = MIN (before[wide], before[!wide] + LAUNCH_CYCLES) +
          choose_cut (gpu, &jobs[i], n_items, wide).cycles;
    }
  }

  /* The wide program is compiled only if it is needed, so it must gain something. */
  gboolean wide = totals[TRUE] + LAUNCH_CYCLES < totals[FALSE];
  for (gsize i = n; i-- > 0; wide ^= changes[2 * i + wide])
    cuts[i] = choose_cut (gpu, &jobs[i], n_items, wide).cut;
}
