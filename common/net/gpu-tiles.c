/* Turns a chain into stages, and chooses its tiles.
 *
 * A tile of the output needs a wider one of each earlier map, so neighbours repeat some work. Large
 * tiles repeat least, but a small map needs small ones to keep every compute unit busy. It can also
 * be sliced by channels, from its last dense layer on. */
#include "net/gpu.h"

#include <float.h>
#include <math.h>

/* Up to this many pixels, a map costs time by its levels more than by its work. */
#define SMALL_MAP 1024
/* The layers after a chain's first whose windows overlap, so that tiles repeat work. */
#define SMALL_OVERLAPS 2
#define LARGE_OVERLAPS 1
/* With an overlap on a large map, a tile of this side must fit. */
#define LEAST_SIDE 8
/* Every slice reads all the weights before the chain's last dense layer. */
#define MAX_UNSLICED_WEIGHTS 40000

#define STAGE_CYCLES 150
#define WEIGHT_CYCLES 4
/* A tile on its own takes this many times its share of a busy compute unit's time. */
#define LONE_SLOWNESS 1.0

typedef struct {
  CvclTileKind kind;
  CvclNetWindow x, y;
  CvclNetExtent map; /* that it leaves */
  gint layer; /* or -1 */
  gfloat least;
  gboolean activates, clears;
  const CvclNetTensor *tensor;
  gboolean sliced;

  /* For one choice of tile. */
  gint64 width, height, step_x, step_y, back_x, back_y;
  gint chunks, pitch, to, n_taps;
} Stage;

typedef struct {
  const CvclNetGpu *gpu;
  const CvclNetStep *chain;
  gint n_stages;
  Stage stages[3 * CVCL_NET_MAX_LAYERS + 2];
} Tiler;

typedef struct {
  gint width, height, slices;
} Cut;

static const CvclNetWindow point = { 1, 1, 0, 1 };

gboolean
cvcl_net_gpu_reads_pairs (const CvclNetStep *chain)
{
  const CvclNetTensor *input = &chain->input;
  const CvclNetLayer *layer = chain->layers;

  return input->type == CVCL_NET_BYTE && input->strides[1] == 1 && input->strides[3] == 4 &&
      (input->offset | input->strides[2]) % 4 == 0 && layer->in.channels <= 4 &&
      layer->kind == CVCL_NET_DENSE && layer->x.stride % 2 == 0 && layer->x.dilation == 1;
}

CvclNetWindow
cvcl_net_gpu_pair_window (CvclNetWindow x)
{
  return (CvclNetWindow){ (x.size + x.pad % 2 + 1) / 2, x.stride / 2, (x.pad + 1) / 2, 1 };
}

CvclTileKind
cvcl_net_gpu_stage_kind (const CvclNetGpu *gpu, const CvclNetLayer *layer)
{
  if (layer->kind == CVCL_NET_DEPTHWISE)
    return gpu->mma && layer->x.size * layer->y.size == 9 ? CVCL_TILE_DEPTHWISE_MMA
                                                          : CVCL_TILE_DEPTHWISE;
  return layer->kind == CVCL_NET_DENSE ? CVCL_TILE_DENSE
      : layer->kind == CVCL_NET_ADD    ? CVCL_TILE_ADD
                                       : CVCL_TILE_POOL;
}

gint
cvcl_net_gpu_pad_taps (const CvclNetGpu *gpu, gint n_taps)
{
  return !gpu->mma ? n_taps : n_taps > 8 ? GST_ROUND_UP_8 (n_taps) : GST_ROUND_UP_2 (n_taps);
}

static gboolean
uses_mma (const Tiler *self, const Stage *stage)
{
  return self->gpu->mma &&
      (stage->kind == CVCL_TILE_DENSE || stage->kind == CVCL_TILE_DEPTHWISE_MMA);
}

static gboolean
has_window (const Stage *stage)
{
  return stage->kind >= CVCL_TILE_DENSE;
}

static gint64
reach (CvclNetWindow window, gint64 count)
{
  return (count - 1) * window.stride + (window.size - 1) * window.dilation + 1;
}

static Stage *
add_stage (Tiler *self, CvclTileKind kind, CvclNetExtent map, gint layer)
{
  Stage *stage = &self->stages[self->n_stages++];

  *stage = (Stage){ kind, point, point, map, layer, .least = -INFINITY };
  return stage;
}

static void
add_activation (Tiler *self, Stage *stage)
{
  const CvclNetLayer *layer = &self->chain->layers[stage->layer];
  CvclNetActivation f = layer->activation;
  gboolean everywhere = layer->n_activated == layer->out.channels;

  if (!uses_mma (self, stage) || (everywhere && f.function == CVCL_NET_SILU))
    stage->activates = TRUE;
  else if (everywhere && f.function == CVCL_NET_CLAMP && f.b >= FLT_MAX)
    stage->least = f.a;
  else
    add_stage (self, CVCL_TILE_ACTIVATE, layer->out, stage->layer)->activates = TRUE;
}

/* Makes the tile so far hold `value` outside its map. */
static void
add_padding (Tiler *self, gfloat value)
{
  Stage *last = &self->stages[self->n_stages - 1];

  /* A load has written zeros already, and the tensor cores' stages can. */
  if (value == 0 && (self->n_stages == 1 || uses_mma (self, last))) {
    last->clears = TRUE;
    return;
  }
  last = add_stage (self, CVCL_TILE_EDGE, last->map, -1);
  last->least = value;
  last->clears = TRUE;
}

static void
add_layer (Tiler *self, gint index)
{
  const CvclNetLayer *layer = &self->chain->layers[index];
  gboolean pools = layer->kind == CVCL_NET_MAX_POOL;
  gboolean padded = layer->x.pad || layer->y.pad ||
      reach (layer->x, layer->out.width) > layer->in.width ||
      reach (layer->y, layer->out.height) > layer->in.height;

  if (padded)
    add_padding (self, pools ? -INFINITY : 0);

  gboolean by_rows = pools && layer->x.size > 3;
  if (by_rows)
    add_stage (self, CVCL_TILE_POOL, layer->out, -1)->x = layer->x;

  Stage *stage = add_stage (self, cvcl_net_gpu_stage_kind (self->gpu, layer), layer->out, index);
  stage->y = layer->y;
  stage->x = by_rows ? point : layer->x;
  if (index == 0 && self->stages->kind == CVCL_TILE_LOAD_PAIRS)
    stage->x = cvcl_net_gpu_pair_window (layer->x);
  if (layer->kind == CVCL_NET_ADD)
    stage->tensor = &layer->operand;
  if (layer->n_activated)
    add_activation (self, stage);
}

static gboolean
list_stages (Tiler *self, const CvclNetGpu *gpu, const CvclNetStep *chain)
{
  const CvclNetLayer *first = chain->layers;
  gboolean repeats = first->kind == CVCL_NET_REPEAT;

  if (repeats &&
      (first->x.stride & (first->x.stride - 1) || first->y.stride & (first->y.stride - 1)))
    return FALSE;
  self->gpu = gpu;
  self->chain = chain;
  self->n_stages = 0;
  add_stage (self, cvcl_net_gpu_reads_pairs (chain) ? CVCL_TILE_LOAD_PAIRS : CVCL_TILE_LOAD,
      repeats ? first->out : first->in, repeats ? 0 : -1)
      ->tensor = &chain->input;
  for (guint i = repeats; i < chain->n_layers; i++) {
    if (chain->layers[i].kind == CVCL_NET_GROUPED || chain->layers[i].kind == CVCL_NET_REPEAT)
      return FALSE;
    add_layer (self, (gint) i);
  }
  add_stage (self, CVCL_TILE_STORE, first[chain->n_layers - 1].out, -1)->tensor = &chain->output;

  for (gint i = self->n_stages; i-- > 0;) {
    self->stages[i].sliced = TRUE;
    if (self->stages[i].kind == CVCL_TILE_DENSE)
      break;
  }
  return self->n_stages <= CVCL_TILE_MAX_STAGES;
}

/* From the output back, each stage's tile is what the next one reads. */
static gboolean
size_tiles (Tiler *self, Cut cut)
{
  gint64 width = cut.width, height = cut.height, step_x = width, step_y = height;
  gint64 back_x = 0, back_y = 0;

  for (Stage *stage = self->stages + self->n_stages; stage-- > self->stages;) {
    if (width * height > self->gpu->tile_chunks || width > CVCL_TILE_MAX_DIVISOR ||
        MAX (step_x, step_y) > G_MAXUINT16 || MAX (back_x, back_y) > G_MAXUINT16)
      return FALSE;
    stage->width = width;
    stage->height = height;
    stage->step_x = step_x;
    stage->step_y = step_y;
    stage->back_x = back_x;
    stage->back_y = back_y;
    width = reach (stage->x, width);
    height = reach (stage->y, height);
    step_x *= stage->x.stride;
    step_y *= stage->y.stride;
    back_x = back_x * stage->x.stride + stage->x.pad;
    back_y = back_y * stage->y.stride + stage->y.pad;
  }
  return TRUE;
}

/* A window stage reads one end of local memory and writes the other. Returns whether all fit. */
static gboolean
lay_out (Tiler *self, Cut cut)
{
  gint64 held = 0, all_taps = 0;

  if (!size_tiles (self, cut))
    return FALSE;
  for (Stage *stage = self->stages; stage < self->stages + self->n_stages; stage++) {
    gboolean first = stage == self->stages, dense = stage->kind == CVCL_TILE_DENSE;

    stage->chunks = CVCL_DIV_UP (stage->map.channels, 8) / (stage->sliced ? cut.slices : 1);
    if (!first && !has_window (stage)) {
      stage->pitch = stage[-1].pitch;
      stage->to = stage[-1].to;
      continue;
    }

    /* An odd pitch spreads neighbouring pixels over the banks. Tensor cores write pairs of chunks.
     */
    stage->pitch = (stage->chunks + (dense && self->gpu->mma ? stage->chunks % 2 : 0)) | 1;
    gint64 size = stage->width * stage->height * stage->pitch;
    if (held + size > self->gpu->tile_chunks || stage->chunks > CVCL_TILE_MAX_DIVISOR)
      return FALSE;
    stage->to = first || stage[-1].to ? 0 : self->gpu->tile_chunks - size;
    stage->n_taps = first ? 0 : stage->x.size * stage->y.size * (dense ? stage[-1].chunks : 1);
    all_taps += dense ? cvcl_net_gpu_pad_taps (self->gpu, stage->n_taps) : stage->n_taps;
    held = size;
  }
  return all_taps <= CVCL_TILE_MAX_TAPS;
}

/* The next way to slice: each slice is a whole number of pairs of chunks. 0 after the last. */
static gint
next_slices (const Tiler *self, gint slices)
{
  gint chunks = CVCL_DIV_UP (self->stages[self->n_stages - 1].map.channels, 8);

  while (++slices <= chunks / 2)
    if (chunks % (2 * slices) == 0)
      return slices;
  return 0;
}

static gboolean
fits (Tiler *self, gint side)
{
  const CvclNetExtent *map = &self->stages[self->n_stages - 1].map;

  for (gint slices = 1; slices; slices = next_slices (self, slices))
    if (lay_out (self, (Cut){ MIN (side, map->width), MIN (side, map->height), slices }))
      return TRUE;
  return FALSE;
}

gboolean
cvcl_net_gpu_takes (const CvclNetGpu *gpu, const CvclNetStep *chain)
{
  const CvclNetLayer *layers = chain->layers;
  gboolean small = layers->out.width * layers->out.height <= SMALL_MAP;
  gint overlaps = 0, shrinking = 1;
  gsize weights = 0, unsliced_weights = 0;
  Tiler self;

  if (!list_stages (&self, gpu, chain))
    return FALSE;
  if (chain->n_layers == 1)
    return fits (&self, 1);

  for (const CvclNetLayer *layer = layers; layer < layers + chain->n_layers; layer++) {
    if (layer > layers) {
      overlaps += reach (layer->x, 1) > layer->x.stride || reach (layer->y, 1) > layer->y.stride;
      shrinking = MIN (shrinking * layer->x.stride, 2);
    }
    if (layer->kind == CVCL_NET_DENSE) {
      unsliced_weights = weights;
      weights += cvcl_net_layer_n_weights (layer);
    }
  }
  return overlaps <= (small ? SMALL_OVERLAPS : LARGE_OVERLAPS) &&
      unsliced_weights <= MAX_UNSLICED_WEIGHTS &&
      fits (&self, small || !overlaps ? 4 : LEAST_SIDE / shrinking);
}

/* Roughly the cycles for which a tile keeps its compute unit busy. */
static gdouble
tile_cost (const Tiler *self)
{
  gdouble cost = 200;

  for (const Stage *stage = self->stages; stage < self->stages + self->n_stages; stage++) {
    gint pixels = (gint) (stage->width * stage->height);
    gdouble chunks = stage->chunks, taps = stage->n_taps;

    cost += STAGE_CYCLES;
    if (stage->kind == CVCL_TILE_DENSE && self->gpu->mma)
      cost += chunks * (CVCL_DIV_UP (pixels, 16) * (4 + 1.5 * taps) + WEIGHT_CYCLES * taps);
    else if (stage->kind == CVCL_TILE_DENSE)
      cost += chunks * CVCL_DIV_UP (pixels, 32) * (12 + 24 * taps);
    else if (stage->kind == CVCL_TILE_DEPTHWISE_MMA) /* banks clash where 8 pixels span two rows */
      cost += chunks * CVCL_DIV_UP (pixels, 32) * (stage->width % 8 ? 60 : 40);
    else if (stage->kind != CVCL_TILE_EDGE)
      cost += CVCL_DIV_UP (pixels * stage->chunks, 32) * (12 + 5 * taps);
  }
  return cost;
}

static gint64
count_tiles (const Tiler *self, Cut cut)
{
  const CvclNetExtent *map = &self->stages[self->n_stages - 1].map;

  return (gint64) CVCL_DIV_UP (map->width, cut.width) * CVCL_DIV_UP (map->height, cut.height) *
      cut.slices;
}

static gint
next_side (gint side)
{
  return side + (side < 8 ? 1 : side < 32 ? 2 : side / 4);
}

static Cut
choose_cut (Tiler *self, guint n_items)
{
  const CvclNetExtent *map = &self->stages[self->n_stages - 1].map;
  gdouble least = INFINITY;
  Cut best = { 0 }, cut;

  for (cut.slices = 1; cut.slices; cut.slices = next_slices (self, cut.slices))
    for (cut.height = 1; cut.height < next_side (map->height); cut.height = next_side (cut.height))
      for (cut.width = MIN (MAX (cut.height / 2, 1), map->width);
           cut.width < next_side (map->width) && lay_out (self, cut);
           cut.width = next_side (cut.width)) {
        gdouble turns = (gdouble) count_tiles (self, cut) * n_items / self->gpu->compute_units;
        gdouble time = tile_cost (self) * (turns + LONE_SLOWNESS);

        if (time < least) {
          least = time;
          best = cut;
        }
      }
  return best;
}

static guint
divider (gint64 divisor)
{
  return (1u << CVCL_TILE_DIVISION_BITS) / (guint) divisor + 1;
}

static void
describe_tensor (const CvclNetTensor *tensor, CvclTileStage *to)
{
  gint64 strides[4] = { 0, 1, 0, 0 };

  for (guint i = 1; i < 4; i++)
    if (tensor->dims[i] > 1)
      strides[i] = tensor->strides[i];
  to->offset = tensor->offset;
  to->stride_c = strides[1];
  to->stride_y = strides[2];
  to->stride_x = strides[3];
  to->type = tensor->type;
  to->is_input = tensor->place == CVCL_NET_INPUT;
  to->in_chunks = strides[1] == 1 && !to->is_input &&
      (tensor->offset | tensor->dims[1] | strides[2] | strides[3]) % 8 == 0;
}

static void
describe_window (const Tiler *self, const Stage *stage, CvclTileStage *to, guint16 *taps)
{
  const Stage *before = stage - 1;
  gboolean dense = stage->kind == CVCL_TILE_DENSE;
  gint row = before->width * before->pitch, depth = dense ? before->chunks : 1;
  gint units = dense ? CVCL_DIV_UP (stage->chunks, 2) : stage->chunks;

  to->from = before->to;
  to->from_x = stage->x.stride * before->pitch;
  to->from_skip = stage->y.stride * row - to->width * to->from_x;
  to->n_taps = dense ? cvcl_net_gpu_pad_taps (self->gpu, stage->n_taps) : stage->n_taps;
  while (units << to->sharing < CVCL_TILE_WARPS)
    to->sharing++;
  for (gint i = 0; i < stage->n_taps; i++)
    taps[i] = i / depth / stage->x.size * stage->y.dilation * row +
        i / depth % stage->x.size * stage->x.dilation * before->pitch + i % depth;
}

static CvclTileStage
describe_stage (const Tiler *self, const Stage *stage, const CvclNetRecords *records)
{
  const CvclNetLayer *layer = stage->layer < 0 ? NULL : &self->chain->layers[stage->layer];
  CvclTileStage to = { .kind = stage->kind,
    .chunks = stage->chunks,
    .to = stage->to,
    .pitch = stage->pitch,
    .width = stage->width,
    .pixels = stage->width * stage->height,
    .by_width = divider (stage->width),
    .by_chunks = divider (stage->chunks),
    .left = -stage->back_x,
    .top = -stage->back_y,
    .map_width = stage->map.width,
    .map_height = stage->map.height,
    .clears = stage->clears,
    .least = cvcl_net_to_half (stage->least) * 0x10001u,
    .n_activated = stage->map.channels,
    .channels = stage->map.channels,
    .step_chunks = stage->sliced ? stage->chunks : 0,
    .step_x = stage->step_x,
    .step_y = stage->step_y };

  if (!self->gpu->halves)
    memcpy (&to.least, &stage->least, sizeof to.least);
  if (stage->tensor)
    describe_tensor (stage->tensor, &to);
  if (layer && layer->kind == CVCL_NET_REPEAT) {
    to.repeat_x = g_bit_nth_lsf (layer->x.stride, -1);
    to.repeat_y = g_bit_nth_lsf (layer->y.stride, -1);
  }
  if (layer && has_window (stage)) {
    to.weights = records[stage->layer].start;
    to.record = records[stage->layer].length;
  }
  if (layer && stage->activates) {
    to.activation = layer->activation;
    to.n_activated = layer->n_activated;
  }
  return to;
}

void
cvcl_net_gpu_make_job (const CvclNetGpu *gpu, const CvclNetStep *chain,
    const CvclNetRecords *records, guint n_items, CvclTileJob *job)
{
  Tiler self;

  list_stages (&self, gpu, chain);
  Cut cut = choose_cut (&self, n_items);
  lay_out (&self, cut);

  *job = (CvclTileJob){ .n_tiles = count_tiles (&self, cut),
    .columns = CVCL_DIV_UP (chain->output.dims[3], cut.width),
    .slices = cut.slices,
    .n_stages = self.n_stages };
  GST_DEBUG ("level %u, for %u items: %d tiles of %dx%d in %d slices", chain->level, n_items,
      job->n_tiles, cut.width, cut.height, cut.slices);
  for (gint i = 0, n_taps = 0; i < self.n_stages; i++) {
    job->stages[i] = describe_stage (&self, &self.stages[i], records);
    job->stages[i].first_tap = n_taps;
    if (has_window (&self.stages[i]))
      describe_window (&self, &self.stages[i], &job->stages[i], job->taps + n_taps);
    n_taps += job->stages[i].n_taps;
  }
}
